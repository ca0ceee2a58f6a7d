turns:
  - calls: [{id: waited, name: wait}]
  - say: "The wait is {{result waited}}."
