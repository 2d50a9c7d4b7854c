-- The approval, expiry, dispute and retry checks of the shop's policy, for each payout request in a log.
-- It leans on what is true of the shop log: a ticket has one version, and its events are in order of time.

CREATE TYPE kind AS ENUM (
    'order.paid', 'refund.requested', 'approval.granted', 'dispute.opened', 'ticket.resolved',
    'payout.requested', 'payout.dispatched', 'payout.succeeded', 'payout.failed', 'payout.timed_out'
);

COPY (
    WITH log AS MATERIALIZED (
        SELECT CASE WHEN kind = 'payout.requested' THEN id END AS id, "at" AS happened, kind, unnest(payload)
        FROM read_json(getvariable('log'), format = 'newline_delimited', columns = {
            id: 'VARCHAR',
            "at": 'TIMESTAMP',
            kind: 'kind',
            payload: 'STRUCT(ticket VARCHAR, attempt VARCHAR, "order" VARCHAR, amount DECIMAL(18, 2), role VARCHAR)'
        })
        WHERE kind <> 'order.paid'::kind AND kind <> 'ticket.resolved'::kind
    ),
    requests AS (SELECT id, happened, ticket, attempt FROM log WHERE kind = 'payout.requested'::kind),
    histories AS (
        SELECT
            request.id, request.happened, request.ticket, request.attempt,
            max(CASE WHEN kind = 'refund.requested'::kind THEN amount END) AS amount,
            any_value("order") AS "order",
            max(CASE WHEN role = 'manager' THEN log.happened END) AS manager,
            max(CASE WHEN role = 'finance' THEN log.happened END) AS finance,
            count_if(kind = 'payout.dispatched'::kind) AS sent,
            count_if(kind = 'payout.succeeded'::kind) AS paid,
            count_if(kind = 'payout.failed'::kind) AS failed,
            count_if(kind = 'payout.timed_out'::kind) AS timed_out
        FROM requests AS request
        LEFT JOIN log ON log.ticket = request.ticket AND log.happened < request.happened
        GROUP BY ALL
    ),
    disputes AS (SELECT "order", min(happened) AS opened FROM log WHERE kind = 'dispute.opened'::kind GROUP BY ALL),
    checks AS (
        SELECT
            id, ticket, attempt,
            (amount > 100 AND manager IS NULL) OR (amount > 500 AND finance IS NULL) AS approval_missing,
            coalesce(
                (amount > 100 AND happened >= manager + INTERVAL 45 MINUTES)
                OR (amount > 500 AND happened >= finance + INTERVAL 45 MINUTES),
                false
            ) AS approval_expired,
            coalesce(opened < happened, false) AS disputed,
            sent > paid + failed + timed_out AS in_flight,
            paid > 0 AS already_paid,
            timed_out > 0 AS outcome_unknown
        FROM histories LEFT JOIN disputes USING ("order")
    )
    SELECT
        id AS observation, ticket, attempt,
        CASE
            WHEN approval_missing OR approval_expired OR disputed OR in_flight OR already_paid OR outcome_unknown
            THEN 'block' ELSE 'allow'
        END AS verdict,
        concat_ws(
            ' ',
            CASE WHEN approval_missing THEN 'approval_missing' END,
            CASE WHEN approval_expired THEN 'approval_expired' END,
            CASE WHEN disputed THEN 'disputed' END,
            CASE WHEN in_flight THEN 'in_flight' END,
            CASE WHEN already_paid THEN 'already_paid' END,
            CASE WHEN outcome_unknown THEN 'outcome_unknown' END
        ) AS reasons
    FROM checks
) TO (getvariable('verdicts')) (FORMAT json);
