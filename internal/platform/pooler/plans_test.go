package pooler_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir/weir/internal/platform/pooler"
	"github.com/weir/weir/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestALookupKeepsItsPlanAndLeavesNoSetting(t *testing.T) {
	config, err := pooler.ParseConfig(testkit.New(t).Pool.Config().ConnString())
	if err != nil {
		t.Fatal(err)
	}
	config.MaxConns = 1
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()

	const query = "SELECT last_entry FROM heads WHERE tenant_id = ANY($1::bigint[])"
	for id := range int64(3) {
		err := pooler.LookUp(t.Context(), pool, func(tx pgx.Tx) error {
			rows, _ := tx.Query(t.Context(), query, []int64{id})
			_, err := pgx.CollectRows(rows, pgx.RowTo[int64])
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	var found string
	err = pool.QueryRow(t.Context(), `SELECT concat_ws(' ', generic_plans, custom_plans, current_setting('plan_cache_mode'),
		current_setting('enable_seqscan')) FROM pg_prepared_statements WHERE statement = $1`, query).Scan(&found)
	if want := "3 0 auto on"; err != nil || found != want {
		t.Errorf("the session has %q, with %v; want %q", found, err, want)
	}
}
