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
INSERT INTO countersign.head VALUES (2, 4, -1398953591349340062, 5);
INSERT INTO countersign.tokens VALUES ('agent', 'f309a54460a355c9e9fbb37ac99d2319bc1bfddc010e1d16840ceda7502651d3', '{"kinds":["refund.requested","payout.requested"],"requester":"bot","agent":null,"reviewer":null,"role":null,"read":false,"own_tickets":true}', '2026-12-25T09:59:55.214988Z', NULL);
INSERT INTO countersign.log VALUES (1, '{"id":"policy:1","at":"2026-12-25T09:59:55.257626Z","kind":"policy.changed","payload":{"policy":"Policy(\n    name: \"built-in\",\n    currencies: [\"USD\"],\n    approvals: [(currency: \"USD\", over: \"100.00\", roles: [\"manager\"])],\n)\n"},"actor":"gate:policy","received_at":"2026-12-25T09:59:55.257626Z"}', '[]', 2947373272584363683);
INSERT INTO countersign.log VALUES (2, '{"id":"evt_1","at":"2026-12-25T09:59:55.276491Z","kind":"ticket.opened","payload":{"ticket":"T-1"},"received_at":"2026-12-25T09:59:55.276491Z"}', '[]', 3544035948354186962);
INSERT INTO countersign.log VALUES (3, '{"id":"evt_1~3","stated_id":"evt_1","at":"2026-03-02T10:00:00Z","kind":"order.paid","payload":{"order":"ch_1","amount":"100.00","currency":"USD","payment":"pi_1"},"event":{"id":"evt_1","object":"event","type":"charge.succeeded","created":1772445600,"livemode":true,"api_version":"2025-08-27.basil","data":{"object":{"id":"ch_1","payment_intent":"pi_1","amount":10000,"amount_captured":10000,"amount_refunded":0,"captured":true,"currency":"usd","status":"succeeded"}}},"actor":"webhook:stripe","received_at":"2026-12-25T09:59:55.301369Z"}', '[]', 5926874002445562300);
INSERT INTO countersign.log VALUES (4, '{"id":"unprocessed:fc71a74babed91972d13947f","at":"2026-12-25T09:59:55.309838Z","kind":"dispute.opened","payload":{"dispute":"unprocessed:fc71a74babed91972d13947f","order":"ch_1"},"actor":"gate:webhook","received_at":"2026-12-25T09:59:55.309838Z"}', '[]', -1398953591349340062);
INSERT INTO countersign.settings VALUES ('provider_mode', 'live');
INSERT INTO countersign.settings VALUES ('provider_mode:stripe', 'live');
INSERT INTO countersign.unprocessed VALUES (1, 'unprocessed:fc71a74babed91972d13947f', '{"id":"unprocessed:fc71a74babed91972d13947f","provider":"stripe","kind":"charge.dispute.created","event":"evt_2","cause":"field `data.object.status`: must be a string or a number, not a list or an object","hold":{"dispute":"unprocessed:fc71a74babed91972d13947f","order":"ch_1"},"received_at":"2026-12-25T09:59:55.309838Z","body":"{\"id\": \"evt_2\", \"object\": \"event\", \"type\": \"charge.dispute.created\", \"created\": 1772445660, \"livemode\": true, \"api_version\": \"2025-08-27.basil\", \"data\": {\"object\": {\"id\": \"dp_1\", \"charge\": \"ch_1\", \"status\": {}}}}"}');
