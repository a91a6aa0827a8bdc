-- Made-up records: 3,000 blood tests, of which a few have high glucose.
CREATE TABLE test (id INTEGER PRIMARY KEY, patient INTEGER NOT NULL, day TEXT, glucose INTEGER, haemoglobin DECIMAL(3, 1));
CREATE INDEX test_by_patient ON test (patient);
WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 3000)
INSERT INTO test
SELECT id, id * id * 7 % 1999 + 1, date('2026-03-01', (id / 100) || ' days'),
    70 + id * id * 31 % 89 + iif(id % 250 = 0, 120, 0), 9 + id * id * 17 % 79 / 10.0
FROM n;
