package ledger

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/erased"
)

func (b *books) text(sql string) (text string) {
	b.t.Helper()
	check(b.t, b.pool.QueryRow(b.t.Context(), sql).Scan(&text))
	return text
}

// bookTaggedCalls gives a third of the calls one moment, as an import of daily sums does.
func (b *books) bookTaggedCalls(random *rand.Rand, count int, users ...string) {
	var first, refunds []Booking
	for range count {
		call := settled([]time.Time{randomMoment(random), randomMoment(random), now.Add(-time.Hour)}[random.IntN(3)], cent)
		call.User = users[random.IntN(len(users))]
		call.Run = call.User + "-run"
		call.Tags = domain.Tags("").With("env", "prod").With("owner", call.User)
		call.Target.Usage.Units = map[string]int64{"images": 2}
		first = append(first, call)
		if random.IntN(4) == 0 {
			refunds = append(refunds, ended(call, Refund, 0))
		}
	}
	b.book(append(first, refunds...)...)
}

func TestEveryStepOfAnErasureIsSmallAndKeepsTheSums(t *testing.T) {
	b, ctx, random := newBooks(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	rollUp := func() {
		_, err := b.RollUp(ctx)
		check(t, err)
	}
	b.exec("INSERT INTO policy_changes (tenant_id, kind, name, version) SELECT $1, 'tag', unnest('{env,owner}'::text[]), 1", b.tenant.ID)
	b.bookTaggedCalls(random, 60, "zelda", "zelda", "bo")
	rollUp()
	// The oldest calls have only their rollups, and the newest are not yet in those of tags.
	check(t, b.Seal(ctx, b.tenant.ID, now.Add(-2*day).Truncate(day)))
	_, err := b.DeleteSealed(ctx, b.tenant.ID, time.Time{})
	check(t, err)
	b.bookTaggedCalls(random, 10, "zelda", "bo")

	const hers = "SELECT count(*)::text FROM entries WHERE user_name = 'zelda'"
	const sums = `SELECT concat_ws(' ', sum(cost), sum(quantity)) FROM rollups WHERE level >= 3 AND user_name <> 'bo'`
	before := b.text(sums)
	row, err := db.New(b.pool).ErasureInsert(ctx, db.ErasureInsertParams{TenantID: b.tenant.ID, Person: []byte{}, Until: now, DueAt: now})
	check(t, err)
	erasure := Erasure{Erasure: row, Person: erased.NewPerson("erased-1", []string{"zelda"})}

	size := stepSize{read: 12, rewritten: 8}
	for steps, isDone := 0, false; !isDone; steps++ {
		left := b.text(hers)
		isDone, err = b.eraseStep(ctx, erasure, size)
		check(t, err)
		same(t, "the step is within its size", b.text("SELECT ("+left+" - "+b.text(hers)+" <= 8)::text"), "true")
		same(t, "the sums under both names", b.text(sums), before)
		if left != "0" {
			// Runs follow once all the entries have their new names.
			differences := slices.DeleteFunc(b.differences(false), func(line string) bool { return strings.Contains(line, "of runs") })
			same(t, "the differences", strings.Join(differences, "\n"), "")
		}
		if steps == 3 {
			b.bookTaggedCalls(random, 5, "bo")
			rollUp()
		}
	}

	same(t, "the differences at the end", strings.Join(b.differences(false), "\n"), "")
	for _, table := range []string{"entries", "rollups", "runs", "tag_quarters", "tag_rollups", "erasures"} {
		same(t, "her rows in "+table, b.text("SELECT count(*)::text FROM "+table+" t WHERE t::text LIKE '%zelda%'"), "0")
	}
	rollUp()
	same(t, "the cost of her tag, retention or not",
		b.text("SELECT sum(cost)::text FROM tag_rollups WHERE level = 8 AND value = 'erased-1'"),
		b.text("SELECT sum(cost)::text FROM rollups WHERE level = 4 AND user_name = 'erased-1'"))
}
