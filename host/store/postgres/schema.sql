-- Times are microseconds since 1970. Text is bytea, so that it sorts by its bytes
-- and does not depend on the database's encoding.
--
-- Locks are taken in one order: a fence, instances, then their items or graves.
-- Only a commit locks several instances, and it holds their partition's fence.
-- A worker locks one item, or skips those that are locked. So nothing deadlocks.

CREATE TABLE hub (format integer NOT NULL, partitions integer NOT NULL);

CREATE TABLE fences (partition integer PRIMARY KEY, epoch bigint NOT NULL);

CREATE TABLE instances (
	created    bigint NOT NULL,
	version    bigint NOT NULL,
	updated    bigint NOT NULL,
	ended      bigint NOT NULL,
	oldest     bigint NOT NULL,
	generation bigint NOT NULL,
	pages      bigint NOT NULL,
	id         bytea PRIMARY KEY,
	execution  bytea NOT NULL,
	name       bytea NOT NULL,
	status     bytea NOT NULL,
	module     bytea NOT NULL,
	state      bytea
) WITH (fillfactor = 80);
CREATE INDEX instances_by_age ON instances (created);
CREATE INDEX instances_by_name ON instances (name, created);
CREATE INDEX instances_by_status ON instances (status, created);

CREATE TABLE history (
	generation bigint,
	page       bigint,
	id         bytea,
	events     bytea,
	PRIMARY KEY (id, generation, page)
);

-- Kind 4 is an open activity. Each item is in exactly one of the partial indexes.
CREATE TABLE items (
	serial    bigint GENERATED ALWAYS AS IDENTITY, -- the order of the inbox
	due       bigint NOT NULL,
	kind      bigint NOT NULL,
	rank      bigint NOT NULL DEFAULT 0,
	tier      bigint NOT NULL DEFAULT 0,
	partition integer NOT NULL,
	withdrawn boolean NOT NULL DEFAULT false,
	-- The id, a zero byte and the key. With one column a list of items is one index
	-- scan, where a join's plan would depend on how full the table once was.
	address   bytea PRIMARY KEY,
	id        bytea NOT NULL,
	execution bytea NOT NULL,
	name      bytea NOT NULL DEFAULT '',
	worker    bytea, -- NULL unless it is claimed
	token     bytea,
	progress  bytea,
	body      bytea
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX items_owed ON items (partition, due) WHERE kind <> 4;
CREATE INDEX items_free ON items (name, tier, due) WHERE kind = 4 AND worker IS NULL;
CREATE INDEX items_claimed ON items (address) WHERE worker IS NOT NULL;

CREATE TABLE graves (since bigint NOT NULL, id bytea, execution bytea, PRIMARY KEY (id, execution));
CREATE INDEX graves_by_age ON graves (since);

CREATE TABLE records (version bigint NOT NULL, key bytea PRIMARY KEY, value bytea);

CREATE TABLE modules (hash bytea PRIMARY KEY, wasm bytea);

-- Applies changes, and returns the numbers of those that were stale, counted from
-- 1, or NULL if the fence is not at the epoch. With no epoch it is a swap.
--
-- It is a function so that a host that freezes can hold no lock: the server has
-- the whole commit before it begins. Each group of arrays is a table by columns,
-- and a "_of" array gives the number of the change that each row belongs to.
CREATE FUNCTION apply(
	at_partition integer, at_epoch bigint,
	ids bytea[], expected bigint[], versions bigint[], statuses bytea[], modules bytea[], updates bigint[],
	endings bigint[], oldests bigint[], generations bigint[], page_counts bigint[], states bytea[],
	birth_of bigint[], birth_times bigint[], birth_executions bytea[], birth_names bytea[],
	prune_of bigint[],
	page_of bigint[], page_ids bytea[], page_generations bigint[], page_numbers bigint[], page_events bytea[],
	deletion_of bigint[], deletions bytea[],
	withdrawal_of bigint[], withdrawals bytea[],
	item_of bigint[], addresses bytea[], item_ids bytea[], executions bytea[], kinds bigint[], dues bigint[],
	names bytea[], ranks bigint[], tiers bigint[], workers bytea[], tokens bytea[], progresses bytea[], bodies bytea[]
) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
	applied bigint[] := '{}';
	pruned bigint;
	stale bigint[] := '{}';
BEGIN
	IF at_epoch IS NOT NULL THEN
		PERFORM FROM fences WHERE partition = at_partition AND epoch = at_epoch FOR NO KEY UPDATE;
		IF NOT FOUND THEN
			RETURN NULL;
		END IF;
	END IF;

	IF cardinality(birth_of) > 0 THEN
		WITH made AS (
			INSERT INTO instances (id, execution, name, created, version, status, module, updated, ended, oldest, generation, pages, state)
			SELECT ids[n], execution, name, created, versions[n], statuses[n], modules[n], updates[n], endings[n],
				oldests[n], generations[n], page_counts[n], states[n]
			FROM unnest(birth_of, birth_executions, birth_names, birth_times) b (n, execution, name, created)
			ON CONFLICT DO NOTHING RETURNING id
		)
		SELECT coalesce(array_agg(array_position(ids, id)), '{}') INTO applied FROM made;
	END IF;
	IF cardinality(applied) < cardinality(ids) THEN
		WITH moved AS (
			UPDATE instances i SET version = c.version, status = c.status, module = c.module, updated = c.updated,
				ended = c.ended, oldest = c.oldest, generation = c.generation, pages = c.pages, state = c.state
			FROM unnest(ids, expected, versions, statuses, modules, updates, endings, oldests, generations, page_counts, states)
				WITH ORDINALITY c (id, expect, version, status, module, updated, ended, oldest, generation, pages, state, n)
			WHERE i.id = ANY (ids) AND i.id = c.id AND i.version = c.expect
			RETURNING c.n
		)
		SELECT applied || array_agg(n) INTO applied FROM moved;
	END IF;
	IF cardinality(applied) < cardinality(ids) THEN
		stale := ARRAY(SELECT generate_series(1, cardinality(ids)) EXCEPT SELECT unnest(applied) ORDER BY 1);
		deletions := ARRAY(SELECT a FROM unnest(deletion_of, deletions) d (n, a) WHERE n <> ALL (stale));
		withdrawals := ARRAY(SELECT a FROM unnest(withdrawal_of, withdrawals) w (n, a) WHERE n <> ALL (stale));
	END IF;

	FOREACH pruned IN ARRAY coalesce(prune_of, '{}') LOOP
		IF pruned <> ALL (stale) THEN
			DELETE FROM history WHERE id = ids[pruned] AND generation < oldests[pruned];
		END IF;
	END LOOP;
	IF cardinality(page_of) > 0 THEN
		INSERT INTO history (id, generation, page, events)
		SELECT id, generation, page, events
		FROM unnest(page_of, page_ids, page_generations, page_numbers, page_events) p (n, id, generation, page, events)
		WHERE n <> ALL (stale)
		ON CONFLICT (id, generation, page) DO UPDATE SET events = excluded.events;
	END IF;

	IF cardinality(deletions) > 0 THEN
		DELETE FROM items WHERE address = ANY (deletions);
	END IF;
	IF cardinality(withdrawals) > 0 THEN
		-- Marking first locks the rows, so none is claimed or handed back in between.
		UPDATE items SET withdrawn = true WHERE address = ANY (withdrawals) AND kind = 4;
		DELETE FROM items WHERE address = ANY (withdrawals) AND withdrawn AND worker IS NULL;
	END IF;
	IF cardinality(item_of) > 0 THEN
		-- A put overwrites. A dispatch leaves what exists, but for the mark.
		INSERT INTO items AS old (partition, address, id, execution, kind, due, name, rank, tier, worker, token, progress, body)
		SELECT at_partition, address, id, execution, kind, due, name, rank, tier, worker, token, progress, body
		FROM unnest(item_of, addresses, item_ids, executions, kinds, dues, names, ranks, tiers, workers, tokens, progresses, bodies)
			i (n, address, id, execution, kind, due, name, rank, tier, worker, token, progress, body)
		WHERE n <> ALL (stale)
		ON CONFLICT (address) DO UPDATE SET withdrawn = false, (kind, due, name, rank, worker, token, progress, body) = (
			SELECT old.kind, old.due, old.name, old.rank, old.worker, old.token, old.progress, old.body WHERE excluded.kind = 4
			UNION ALL
			SELECT excluded.kind, excluded.due, excluded.name, excluded.rank, NULL, NULL, excluded.progress, excluded.body
			WHERE excluded.kind <> 4
		) WHERE excluded.kind <> 4 OR old.withdrawn;
	END IF;
	RETURN stale;
END $$;

-- Removes an instance, and returns whether it had that version. The items go in
-- a statement of their own, which sees those appended while it waited for the row.
CREATE FUNCTION purge(target bytea, expect bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	DELETE FROM instances WHERE id = target AND version = expect;
	IF NOT FOUND THEN
		RETURN false;
	END IF;
	DELETE FROM items WHERE address > target AND address < target || '\x01'::bytea;
	DELETE FROM history WHERE id = target;
	RETURN true;
END $$;
