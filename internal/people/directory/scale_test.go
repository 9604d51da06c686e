package directory_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/people/directory"
	"github.com/weir/weir/internal/platform/encrypt"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const users, members = 10_000, 3000

// The measure is the rows and index entries that Postgres reads, which unlike time is the same on every machine.
func TestARequestCostsTheSameWithManyUsers(t *testing.T) {
	env, ctx := testkit.New(t), t.Context()
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// One connection, since each reports its own statistics.
	config := env.Pool.Config()
	config.MaxConns = 1
	pool, err := pgxpool.NewWithConfig(ctx, config)
	must(nil, err)
	t.Cleanup(pool.Close)
	namespace, err := policy.InstallationID(ctx, pool)
	must(nil, err)
	store := policy.NewStore(pool, counters.New(env.Redis, counters.Options{Namespace: namespace}), encrypt.New("made up"), time.Now)
	service := directory.New(directory.Config{
		Pool: pool, Policy: store, Accounts: account.New(pool, time.Now), Now: time.Now, Metrics: prometheus.NewRegistry(),
	})
	tenant, err := store.Tenants().Create(policy.AsOperator(ctx), "acme", domain.Tenant{})
	must(nil, err)

	must(pool.Exec(ctx, fmt.Sprintf(`
		INSERT INTO users (tenant_id, name, email, disabled) SELECT %d, n || '@example.com', n || '@example.com', false FROM generate_series(1, %d) n;
		INSERT INTO directory_users (id, tenant_id, user_name, profile, active, terms, created_at, updated_at)
		SELECT gen_random_uuid(), tenant_id, name, jsonb_build_object('userName', name, 'active', true), true,
			ARRAY['userName=' || name, 'emails[work]=' || name, 'active=true'], now(), now() FROM users;
		INSERT INTO directory_addresses SELECT tenant_id, user_name, id FROM directory_users;
		ANALYZE`, tenant.ID, users)))
	rows, _ := pool.Query(ctx, "SELECT id::text FROM directory_users ORDER BY position LIMIT $1", members)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(nil, err)

	whole := directory.GroupChange{DisplayName: new("Everyone"), Members: map[string]bool{}, ReplacesMembers: true}
	for _, id := range ids {
		whole.Members[id] = true
	}
	group, err := service.AddGroup(ctx, tenant, whole)
	must(nil, err)
	read, err := service.Group(ctx, tenant.ID, group, true)
	var placed int
	must(nil, pool.QueryRow(ctx, "SELECT count(*) FROM users WHERE team = 'Everyone'").Scan(&placed))
	if err != nil || len(read.Users) != members || placed != members {
		t.Fatalf("the group has %d members, and its team %d users (%v)", len(read.Users), placed, err)
	}
	must(pool.Exec(ctx, "ANALYZE"))

	rowsRead := func() (rows int) {
		must(pool.Exec(ctx, "SELECT pg_stat_force_next_flush()"))
		must(nil, pool.QueryRow(ctx, "SELECT sum(pg_stat_get_tuples_returned(oid)) FROM pg_class WHERE relname ~ '^(users|directory_)'").Scan(&rows))
		return rows
	}
	before := rowsRead()
	must(pool.Exec(ctx, "SELECT FROM directory_users WHERE profile = '1'"))
	if rowsRead()-before < users {
		t.Fatal("a whole scan is not counted")
	}

	find := func(attribute directory.Attribute, value string, want int) error {
		filter := directory.Comparison{Operator: directory.Equals, Match: directory.Match{Attribute: attribute, Value: value}}
		page, err := service.Users(ctx, tenant.ID, directory.Query{Filter: filter, Size: 100})
		if page.Total != want || len(page.Items) != want {
			t.Errorf("%s %s finds %+v", attribute, value, page)
		}
		return err
	}
	// Postgres may switch to a generic plan from a statement's sixth use on.
	for round, id := range ids[:8] {
		name := fmt.Sprintf("new%d@example.com", round)
		setActive := func(active bool) error {
			_, err := service.ChangeUser(ctx, tenant, id, func(p *directory.Profile) error { p.Active = active; return nil })
			return err
		}
		setMember := func(isIn bool) error {
			return service.ChangeGroup(ctx, tenant, group, directory.GroupChange{Members: map[string]bool{id: isIn}})
		}

		for step, request := range []func() error{
			func() error { return find(directory.ByUserName, name, 0) },
			func() error { return find(directory.ByEmailOfType("work"), "9000@example.com", 1) },
			func() error {
				_, err := service.AddUser(ctx, tenant, directory.Profile{UserName: name, Active: true})
				return err
			},
			func() error { return setActive(false) }, func() error { return setActive(true) },
			func() error { return setMember(false) }, func() error { return setMember(true) },
			func() error { _, err := service.Group(ctx, tenant.ID, group, false); return err },
			func() error { return service.DeleteUser(ctx, tenant, id) },
			func() error {
				page, err := service.Users(ctx, tenant.ID, directory.Query{Skip: users - 10, Size: 20})
				if page.Total != users || len(page.Items) != 10 {
					t.Errorf("the last page has %d of %d users", len(page.Items), page.Total)
				}
				return err
			},
		} {
			before := rowsRead()
			must(nil, request())
			if read := rowsRead() - before; read > 200 {
				t.Errorf("round %d, step %d read %d rows", round, step, read)
			}
		}
	}
}
