package policy_test

import (
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir/weir/internal/limiter"
	"github.com/weir/weir/internal/policy"
)

// The measure is the rows that Postgres reads, which unlike time is the same on every machine.
func TestAnEditCostsTheSameWithManyUsers(t *testing.T) {
	f := newFixture(t).furnish()
	f.put("limits/seed", scoped("user:seed", monthly))
	f.put("grants/seed", granting("seed", ""))
	if _, err := f.Pool.Exec(f.ctx, `
		INSERT INTO users (tenant_id, name, team, tier, email, disabled)
		SELECT t.id, 'u' || n, 'ml', 'free', '', false FROM tenants t, generate_series(1, 20000) n;
		INSERT INTO limits (tenant_id, name, scope_kind, subject, meter, amount, window_kind, per, models, replaces, action, on_outage, alert_at, shape)
		SELECT l.tenant_id, u.name, scope_kind, u.name, meter, amount, window_kind, per, models, replaces, action, on_outage, alert_at, shape
		FROM limits l, users u WHERE l.name = 'seed';
		ANALYZE`); err != nil {
		t.Fatal(err)
	}
	// One connection, since each reports its own statistics.
	config := f.Pool.Config()
	config.MaxConns = 1
	f.Pool.Reset()
	pool, err := pgxpool.NewWithConfig(f.ctx, config)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	f.store = policy.NewStore(pool, limiter.New(f.Redis, limiter.Options{Namespace: f.namespace}), f.clock.Now)
	rowsRead := func() (rows int) {
		_, err := pool.Exec(f.ctx, "SELECT pg_stat_force_next_flush()")
		if err == nil {
			err = pool.QueryRow(f.ctx, "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables WHERE relname IN ('users', 'limits')").Scan(&rows)
		}
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}

	before := rowsRead()
	if _, err := pool.Exec(f.ctx, "SELECT FROM users WHERE email = 'x'"); err != nil || rowsRead()-before < 20000 {
		t.Fatalf("a whole scan is not counted (%v)", err)
	}

	// Postgres may switch to a generic plan from a statement's sixth use on.
	for round := range 8 {
		n := strconv.Itoa(round)
		for _, edit := range [][3]string{
			{"put", "users/new", `{"team": "ml"}`}, {"delete", "users/new", ""},
			{"put", "limits/new", scoped("user:new", monthly)}, {"put", "limits/new", scoped("user:new", rpm, `"per": "7s"`)},
			{"delete", "limits/new", ""}, {"delete", "limits/u999" + n, ""},
			{"put", "tiers/new", bundled(named("a", rpm, `"per": "9s"`))}, {"delete", "tiers/new", ""},
			{"put", "teams/new", `{}`}, {"delete", "teams/new", ""},
			{"put", "plans/gold", bundled(named("cap", rpm, `"per": "1`+n+`s"`))},
			{"put", "models/new", priced}, {"delete", "models/new", ""},
		} {
			before := rowsRead()
			f.must(edit[0], edit[1], edit[2])
			if read := rowsRead() - before; read > 100 {
				t.Errorf("round %d: %s %s read %d rows", round, edit[0], edit[1], read)
			}
		}
	}
}
