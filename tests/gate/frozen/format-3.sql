CREATE SCHEMA countersign;
CREATE TABLE countersign.head (
    format bigint NOT NULL, length bigint NOT NULL, checksum bigint NOT NULL, revision bigint NOT NULL
);
CREATE TABLE countersign.log (
    position bigint PRIMARY KEY, observation text NOT NULL, records text NOT NULL, checksum bigint NOT NULL
);
CREATE TABLE countersign.tokens (
    name text PRIMARY KEY, hash text NOT NULL, scope text NOT NULL, created_at text NOT NULL, revoked_at text
);
CREATE TABLE countersign.settings (name text PRIMARY KEY, value text NOT NULL);
CREATE TABLE countersign.unprocessed (number bigint PRIMARY KEY, id text NOT NULL UNIQUE, item text NOT NULL);
ALTER TABLE countersign.log ADD COLUMN seal bigint;
INSERT INTO countersign.head VALUES (3, 8, -5496272428793338888, 6);
INSERT INTO countersign.log VALUES (1, '{"id":"policy:1","at":"2026-12-25T17:23:09.055173Z","kind":"policy.changed","payload":{"policy":"Policy(name: \"shop\", currencies: [\"USD\"], require_gate: true)\n"},"actor":"gate:policy","received_at":"2026-12-25T17:23:09.055173Z"}', '[]', 1840311256791362379, NULL);
INSERT INTO countersign.log VALUES (2, '{"id":"h1","at":"2025-03-02T10:00:00Z","kind":"order.paid","payload":{"order":"O-1","customer":"erased-3ac97755f9c65d39","amount":"100.00","currency":"USD"},"actor":"gate:history","received_at":"2026-12-25T17:23:09.059916Z"}', '[]', -833758761303021542, NULL);
INSERT INTO countersign.log VALUES (3, '{"id":"h2","at":"2025-03-03T10:00:00Z","kind":"refund.requested","payload":{"ticket":"T-1","requester":"desk","order":"O-1","customer":"erased-3ac97755f9c65d39","amount":"30.00","currency":"USD"},"actor":"gate:history","received_at":"2026-12-25T17:23:09.059916Z"}', '[]', -7518562989285562882, NULL);
INSERT INTO countersign.log VALUES (4, '{"id":"h3","at":"2025-03-03T10:01:00Z","kind":"payout.requested","payload":{"ticket":"T-1","attempt":"a1"},"actor":"gate:history","received_at":"2026-12-25T17:23:09.059916Z"}', '[]', 6701421333216903933, NULL);
INSERT INTO countersign.log VALUES (5, '{"id":"h4","at":"2025-03-03T10:02:00Z","kind":"payout.succeeded","payload":{"ticket":"T-1","attempt":"a1","amount":"30.00"},"actor":"gate:history","received_at":"2026-12-25T17:23:09.059916Z"}', '[]', -4749176886093421869, NULL);
INSERT INTO countersign.log VALUES (6, '{"id":"erased-3ac97755f9c65d39","at":"2026-12-25T17:23:09.100872Z","kind":"customer.erased","payload":{"customer":"erased-3ac97755f9c65d39"},"actor":"gate:erasure","received_at":"2026-12-25T17:23:09.100872Z"}', '[]', 964786864286597516, NULL);
INSERT INTO countersign.log VALUES (7, '{"id":"evt_1","at":"2025-06-15T15:06:40Z","kind":"order.paid","payload":{"order":"ch_1","amount":"5.00","currency":"USD"},"actor":"webhook:stripe","received_at":"2026-12-25T17:23:10.775543Z"}', '[]', -1918029927819390375, -102705871328629971);
INSERT INTO countersign.log VALUES (8, '{"id":"o1","at":"2026-12-25T17:23:10.844521Z","kind":"ticket.opened","payload":{"ticket":"T-2"},"received_at":"2026-12-25T17:23:10.844521Z"}', '[]', -5496272428793338888, NULL);
INSERT INTO countersign.settings VALUES ('erasures', '1');
INSERT INTO countersign.settings VALUES ('provider_mode:stripe', 'live');
INSERT INTO countersign.settings VALUES ('bodies_dropped', '8');
