duration: 6s
backend: sim
medium: {queue: 1000}
nodes:
  a: {count: 2, protocols: {sib: {key: open-sesame}}}
traffic: [{from: a-0, to: a-1, rate: 1/s, size: 50B}]
events:
  - {at: 4s, node: a-0, ask: {sib: "INSERT DATA { <x:lamp> <x:is> 1 }"}}
  - {at: 5s, node: a-1, ask: {sib: "SELECT * { ?thing <x:is> ?state }"}}
