# Mobile agents query and update the databases of a field clinic, whose members come and go.
#
#   emud up field-clinic.yaml --backend sim    in virtual time
version: 1
duration: 70s

medium:
  propagation: {model: disk, range: 125m}
  rate: 2Mbit/s
  loss: 2%

nodes:
  clinic:
    at: [0, 0]
    protocols: {agents: {sources: {clinic: field-clinic/clinic.sql}}}
  # Two hops from the clinic. It lets nobody change its results, or see when they were taken.
  lab:
    at: [200, 0]
    protocols:
      agents:
        sources:
          lab: {file: field-clinic/lab.sql, share: {test: [id, patient, glucose, haemoglobin]}, refuses: [update]}
  pharmacy:
    at: [100, 30]
    protocols: {agents: {sources: {pharmacy: field-clinic/stock.csv, guide: field-clinic/guide.xml}}}
  # A client, which walks between the tents.
  nurse:
    mobility: {waypoints: [[20, -30], [180, -30]], speed: 1.5m/s, loop: true}
    protocols: {agents: {}}
  # This team stays near the camp.
  team-a:
    mobility: {waypoints: [[60, 60], [140, 60], [100, 110]], speed: 3m/s, loop: true}
    protocols: {agents: {sources: {visits: field-clinic/visits.sql}}}
  # This one drives out of range at 20 s, and is back at 45 s.
  team-b:
    mobility: {waypoints: [[0, -5], [-200, -5]], speed: 6.15m/s, loop: true}
    protocols: {agents: {sources: {visits: field-clinic/visits.sql}}}

# The same questions throughout, each also in the manner of its baseline.
workload:
  agents:
    every: 1500ms
    from: [nurse, clinic, team-a]
    baseline: true
    asks:
      - &alerts >
        for $p in doc("clinic")/patient/row, $t in doc("lab")/test/row
        where $p/id = $t/patient and $t/glucose > 180
        order by $p/name
        return <alert>{ $p/name, $t/glucose }</alert>
      - >
        avg(doc("clinic")/patient/row[village = "village 3" and born < 1950]/weight)
      # A pack goes from the pharmacy's CSV file to the clinic's database, or stays where it is.
      - >
        let $from := doc("pharmacy")/stock/row[drug = "metformin"]/packs
        let $to := doc("clinic")/chest/row[drug = "metformin"]/packs
        return (replace value of node $from with $from - 1, replace value of node $to with $to + 1)

events:
  - {at: 3s, id: members, node: nurse, ask: {agents: MEMBERS}}
  - {at: 3s, id: alerts, node: nurse, ask: {agents: *alerts}}
  - at: 3s
    id: plan
    node: nurse
    ask:
      agents: >
        EXPLAIN for $p in doc("clinic")/patient/row, $t in doc("lab")/test/row
        where $p/id = $t/patient and $t/glucose > 180 return $p/name

  # XML, CSV and SQLite in one query.
  - at: 7s
    id: supplies
    node: nurse
    ask:
      agents: >
        for $drug in doc("guide")//condition[@name = "high glucose"]/drug
        return <supply drug="{ $drug }" here="{ doc("clinic")/chest/row[drug = $drug]/packs }"
          price="{ doc("pharmacy")/stock/row[drug = $drug]/price }"/>

  - at: 9s
    id: note-a
    node: team-a
    ask:
      agents: insert node <row><patient>17</patient><finding>fever</finding></row> into doc("visits@team-a")/visit
  - at: 9s
    id: note-b
    node: team-b
    ask:
      agents: insert node <row><patient>42</patient><finding>cough</finding></row> into doc("visits@team-b")/visit
  - at: 12s
    id: new-column
    node: nurse
    ask: {agents: 'add column allergy text to doc("clinic")/patient'}

  # Team B leaves while these two are under way. The first cannot wait, and says whom it missed.
  - at: 20.5s
    id: findings-now
    node: nurse
    ask: {agents: 'declare option deadline "5s"; doc("*")/visit/row'}
  - at: 20.5s
    id: findings-later
    node: nurse
    ask: {agents: 'declare option deadline "45s"; doc("*")/visit/row'}
  # It asks from afar, and collects the answer on its return.
  - at: 30s
    id: from-afar
    node: team-b
    ask: {agents: 'declare option deadline "35s"; doc("clinic")/patient/row[id = 42]'}

  # No pack has been lost or made.
  - at: 64s
    id: packs
    node: nurse
    ask:
      agents: >
        doc("pharmacy")/stock/row[drug = "metformin"]/packs + doc("clinic")/chest/row[drug = "metformin"]/packs

expect:
  - agents.violations == 0
  - agents.answers.partial >= 1
  - agents.completed >= 0.9
  - agents.committed >= 0.9
  - agents.bytes_against_whole_tables <= 0.1
