<?xml version="1.0" encoding="UTF-8"?>
<!-- Made up for the scenario, and no medical advice. -->
<guide>
  <condition name="high glucose"><drug>insulin</drug><drug>metformin</drug></condition>
  <condition name="infection"><drug>amoxicillin</drug></condition>
  <condition name="dehydration"><drug>rehydration salts</drug></condition>
</guide>
