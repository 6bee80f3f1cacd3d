-- One counter that every change of authority raises. A host may cache what it has read for as long
-- as the counter stands still. Triggers raise it, so no code can forget to and an edited row is noticed.
CREATE TABLE revision (
    one INTEGER PRIMARY KEY CHECK (one = 1),
    count INTEGER NOT NULL
) STRICT;
INSERT INTO revision VALUES (1, 1);

-- `decided` also moves when an approval is spent, which changes nothing that a host caches.
CREATE TRIGGER lineage_changed AFTER UPDATE OF lineage ON installation
WHEN json_remove(old.lineage, '$.decided') IS NOT json_remove(new.lineage, '$.decided')
BEGIN UPDATE revision SET count = count + 1; END;

CREATE TRIGGER snapshots_added AFTER INSERT ON snapshots
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER snapshots_changed AFTER UPDATE ON snapshots
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER snapshots_removed AFTER DELETE ON snapshots
BEGIN UPDATE revision SET count = count + 1; END;

CREATE TRIGGER grants_added AFTER INSERT ON grants
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER grants_changed AFTER UPDATE ON grants
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER grants_removed AFTER DELETE ON grants
BEGIN UPDATE revision SET count = count + 1; END;

CREATE TRIGGER grant_places_added AFTER INSERT ON grant_places
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER grant_places_changed AFTER UPDATE ON grant_places
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER grant_places_removed AFTER DELETE ON grant_places
BEGIN UPDATE revision SET count = count + 1; END;

CREATE TRIGGER devices_added AFTER INSERT ON devices
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER devices_changed AFTER UPDATE ON devices
BEGIN UPDATE revision SET count = count + 1; END;
CREATE TRIGGER devices_removed AFTER DELETE ON devices
BEGIN UPDATE revision SET count = count + 1; END;
