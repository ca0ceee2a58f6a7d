# The model's side of the demo. The tools really run, and {{result ID}} quotes what they said.
turns:
  - say: I will look up both prices and the shipping at once.
    calls:
      - {id: tea, name: price, args: {item: tea}}
      - {id: mug, name: price, args: {item: mug}}
      - {id: shipping, name: shipping}
  - say: 'I read "{{result mug}}", so I will ask for a cup, and check the tea again.'
    calls:
      - {id: cup, name: price, args: {item: cup}}
      - {id: tea_again, name: price, args: {item: tea}}
  - say: Only the shipping is missing, so I will wait for it.
    calls:
      - {name: wait_for_calls}
  - calls:
      - {id: total, name: calculator, args: {expression: 3*4.50 + 2*7.25 + 3.95}}
  - say: Three teas at {{result tea_again}}, two cups at {{result cup}} and {{result shipping}} for shipping come to {{result total}} euros.
