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
INSERT INTO countersign.head VALUES (2, 7, -6089625387982396168, 2);
INSERT INTO countersign.tokens VALUES ('warehouse', '08b8b291af22196f75b990f15d568b6dc34bc400a381f5246f2125d8a6adc28a', '{"kinds":["return.received"],"requester":null,"agent":null,"reviewer":null,"role":null,"read":false,"own_tickets":false,"fields":["order"]}', '2026-12-25T10:38:07.756186Z', NULL);
INSERT INTO countersign.log VALUES (1, '{"id":"policy:1","at":"2026-12-25T10:38:07.408385Z","kind":"policy.changed","payload":{"policy":"Policy(\n    name: \"built-in\",\n    currencies: [\"USD\"],\n    approvals: [(currency: \"USD\", over: \"100.00\", roles: [\"manager\"])],\n)\n"},"actor":"gate:policy","received_at":"2026-12-25T10:38:07.408385Z"}', '[]', -8619146665973923994);
INSERT INTO countersign.log VALUES (2, '{"id":"gift","at":"2026-12-25T10:38:07.441613Z","kind":"refund.requested","payload":{"ticket":"gift","requester":"bot","order":"gift","amount":"5","currency":"USD","category":"gift"},"received_at":"2026-12-25T10:38:07.441613Z"}', '[]', -6224788235117094585);
INSERT INTO countersign.log VALUES (3, '{"id":"policy:3","at":"2026-12-25T10:38:07.564027Z","kind":"policy.changed","payload":{"policy":"Policy(name: \"shop\", currencies: [\"USD\"], rules: [\"shop.dl\"])\n","rules":{"shop.dl":"event return.received(order: order);\nevent refund.requested(category?: text);\nblock return_first \"order {order} has not come back\" <- payout(order, amount), amount > 20, !return.received(order);\nblock gift_card \"it is a gift card\" <- payout(category: \"gift\");\nwatch large \"{amount} is large\" <- payout(amount), amount > 30;\n"}},"actor":"gate:policy","received_at":"2026-12-25T10:38:07.564027Z"}', '[]', -5211028265823902090);
INSERT INTO countersign.log VALUES (4, '{"id":"kept","at":"2026-12-25T10:38:07.616364Z","kind":"refund.requested","payload":{"ticket":"kept","requester":"bot","order":"kept","amount":"40","currency":"USD"},"received_at":"2026-12-25T10:38:07.616364Z"}', '[]', -5161398585980933258);
INSERT INTO countersign.log VALUES (5, '{"id":"returned","at":"2026-12-25T10:38:07.642757Z","kind":"refund.requested","payload":{"ticket":"returned","requester":"bot","order":"returned","amount":"25","currency":"USD"},"received_at":"2026-12-25T10:38:07.642757Z"}', '[]', 7132960332983187186);
INSERT INTO countersign.log VALUES (6, '{"id":"back","at":"2026-12-25T10:38:07.653026Z","kind":"return.received","payload":{"order":"returned"},"received_at":"2026-12-25T10:38:07.653026Z"}', '[]', 7979003386817752771);
INSERT INTO countersign.log VALUES (7, '{"id":"ask","at":"2026-12-25T10:38:07.678796Z","kind":"payout.requested","payload":{"ticket":"kept","attempt":"a1"},"received_at":"2026-12-25T10:38:07.678796Z"}', '[{"type":"decision","observation":"ask","ticket":"kept","attempt":"a1","verdict":"block","reasons":[{"invariant":"own_rules","reason":"return_first","message":"order kept has not come back"}],"watched":[{"invariant":"own_rules","reason":"large","message":"40.00 is large"}],"amount":"40.00","currency":"USD"}]', -6089625387982396168);
