turns:
  - calls: [{id: paid, name: pay, args: {item: mug}}]
  - calls: [{id: refunded, name: refund, args: {item: mug}}]
  - say: "{{result paid}}, {{result refunded}}"
