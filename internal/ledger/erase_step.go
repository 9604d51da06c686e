package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/erased"
	"github.com/weir/weir/internal/platform/lists"
)

// stepSize bounds one step of an erasure, by the rows that it reads and by those that it may rewrite.
type stepSize struct{ read, rewritten int }

// erasedTable is a table that an erasure goes through, in the order of its primary key.
type erasedTable struct {
	// key is the primary key after the tenant. at is a column of time, and texts selects the fields of texts.
	name, key, at, texts string
	// only is a further condition on the rows to rewrite.
	only string
	// rewrite answers how many rows it met, and as JSON what is still to be added to the rollups.
	rewrite string
	// isBooked is set if bookings write the table. drops is set if rewrite deletes rows, whatever their new names.
	isBooked, drops bool
}

var (
	isNotZero = statement("is not zero")
	// A renamed entry takes its amounts with it. That leaves empty rows, and the sums of what retention has dropped.
	hasNoEntries = "(start < (SELECT kept_from FROM heads WHERE tenant_id = @tenant_id) OR NOT " + isNotZero + ")"

	addToRollupsSQL = statement("add to rollups")

	// An erasure stores its place in this list, so a new table goes at the end.
	erasedTables = []erasedTable{
		{
			name: "entries", key: "at, call_id, step", at: "at", only: "true", rewrite: statement("erase entries"),
			texts: "user_name, key_name, run, tags, author, reason, coalesce(details ->> 'lowered_by', '')",
		},
		{
			name: "runs", key: "run, user_name, team", at: "first_at", only: "true", rewrite: statement("erase runs"),
			texts: "user_name, '', run, '', '', '', ''",
		},
		{
			name: "rollups", key: "level, start, user_name, key_name, team, model, provider, tier, unit", at: "start",
			only: hasNoEntries, rewrite: statement("erase rollups"), isBooked: true,
			texts: "user_name, key_name, '', '', '', '', ''",
		},
		{
			name: "tag_quarters", key: "start, cell", at: "start", only: hasNoEntries,
			rewrite: statement("erase tag quarters"), texts: "user_name, key_name, '', tags, '', '', ''",
		},
		{
			name: "tag_rollups", key: "tag, level, start, value, team, model, provider, tier, unit", at: "start",
			only: "NOT " + isNotZero, rewrite: statement("erase tag rollups"), drops: true,
			texts: "'', '', '', value, '', '', ''",
		},
	}
)

// texts are the columns of one row that can name a person. A table that lacks one has the empty text for it.
type texts struct{ User, Key, Run, Tags, Author, Reason, Limit string }

func (t texts) without(p *erased.Person) texts {
	caller := p.Caller(domain.Caller{User: t.User, Key: t.Key, Run: t.Run, Tags: domain.Tags(t.Tags)})
	after := texts{
		User: caller.User, Key: caller.Key, Run: caller.Run, Tags: string(caller.Tags),
		Author: p.Scope(t.Author), Reason: t.Reason, Limit: p.Rule(t.Limit),
	}
	// Without an author, the reason is one of Weir's own codes.
	if t.Author != "" {
		after.Reason = p.Prose(t.Reason)
	}
	return after
}

// rewrite is one row to change, as the template "found" reads it.
type rewrite struct {
	// Place and Version are the row's ctid and xmin.
	Place   string    `json:"place"`
	Version string    `json:"version"`
	At      time.Time `json:"made_at"`
	Before  texts     `json:"before"`
	After   texts     `json:"after"`
}

// EraseStep renames a person in a few more rows of a tenant's ledger, and reports whether none is left. A step is one
// short transaction, after which entries and rollups agree. Any node may take the next.
func (l *Ledger) EraseStep(ctx context.Context, erasure Erasure) (isDone bool, _ error) {
	return l.eraseStep(ctx, erasure, stepSize{read: 20_000, rewritten: 1000})
}

func (l *Ledger) eraseStep(ctx context.Context, erasure Erasure, size stepSize) (isDone bool, _ error) {
	// Nothing is left to do if the tenant or the erasure has been deleted.
	isDone = true
	err := l.withCursorLocked(ctx, erasure.TenantID, func(tx pgx.Tx, cursor Cursor) error {
		q := db.New(tx)
		progress, err := q.ErasureProgress(ctx, erasure.ID)
		if errors.Is(err, pgx.ErrNoRows) || int(progress.TablesDone) >= len(erasedTables) {
			return nil
		}
		if err != nil {
			return err
		}
		isDone = false

		step := erasureStep{erasedTables[progress.TablesDone], tx, erasure, cursor}
		rewrites, lastKey, err := step.find(ctx, progress.LastKey, size)
		if err != nil {
			return fmt.Errorf("search %s: %w", step.name, err)
		}
		met, err := step.apply(ctx, rewrites)
		if err != nil {
			return fmt.Errorf("erase from %s: %w", step.name, err)
		}
		if met < len(rewrites) {
			return nil // A row has changed since it was found, so the next step reads these again.
		}

		if lastKey == nil {
			progress.TablesDone++
		}
		return q.ErasureAdvance(ctx, db.ErasureAdvanceParams{
			ID: erasure.ID, TablesDone: progress.TablesDone, LastKey: lastKey,
		})
	})
	return isDone && err == nil, err
}

type erasureStep struct {
	erasedTable
	tx      pgx.Tx
	erasure Erasure
	cursor  Cursor
}

// find reads on from a key, or from the start. It also returns the key that it stopped at, or nil at the table's end.
func (s erasureStep) find(ctx context.Context, after []byte, size stepSize) (_ []rewrite, lastKey []byte, _ error) {
	// Whatever the statistics say, no statement of a step may read or sort a whole table.
	if _, err := s.tx.Exec(ctx, "SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off"); err != nil {
		return nil, nil, err
	}
	onwards := "true"
	if after != nil {
		onwards = fmt.Sprintf("(%[1]s) > (SELECT %[1]s FROM jsonb_populate_record(NULL::%[2]s, @after))", s.key, s.name)
	}
	sql := fmt.Sprintf(`SELECT (SELECT to_jsonb(own) FROM (SELECT %[2]s) AS own), number, is_wanted,
			place::text, version::text, %[3]s, %[4]s
		FROM (
			SELECT *, ctid AS place, xmin AS version, row_number() OVER (ORDER BY %[2]s ROWS CURRENT ROW) AS number,
				%[5]s AND lower(concat_ws(' ', %[4]s) COLLATE "C") LIKE ANY(@patterns::text[]) AS is_wanted
			FROM %[1]s WHERE tenant_id = @tenant_id AND %[6]s ORDER BY %[2]s LIMIT @read
		) AS page WHERE is_wanted OR number = @read ORDER BY %[2]s LIMIT @rewritten`,
		s.name, s.key, s.at, s.texts, s.only, onwards)
	person := s.erasure.Person
	rows, _ := s.tx.Query(ctx, sql, pgx.NamedArgs{ // ForEachRow returns its error.
		"tenant_id": s.erasure.TenantID, "after": after, "patterns": person.Patterns(),
		"read": size.read, "rewritten": size.rewritten,
	})

	var (
		rewrites []rewrite
		row      rewrite
		number   int
		isWanted bool
	)
	was := &row.Before
	targets := []any{
		&lastKey, &number, &isWanted, &row.Place, &row.Version, &row.At,
		&was.User, &was.Key, &was.Run, &was.Tags, &was.Author, &was.Reason, &was.Limit,
	}
	found, err := pgx.ForEachRow(rows, targets, func() error {
		if !s.drops {
			row.After = row.Before.without(person)
		}
		if isWanted && row.After != row.Before {
			rewrites = append(rewrites, row)
		}
		return nil
	})
	if number < size.read && int(found.RowsAffected()) < size.rewritten {
		lastKey = nil
	}
	return rewrites, lastKey, err
}

// apply does the slow part first. Bookings wait only while the rollups change.
func (s erasureStep) apply(ctx context.Context, rewrites []rewrite) (met int, _ error) {
	if len(rewrites) == 0 {
		return 0, nil
	}
	// This locks the tenant's head.
	markHead := func() error { return db.New(s.tx).HeadMarkRollupsRewritten(ctx, s.erasure.TenantID) }
	if s.isBooked {
		if err := markHead(); err != nil {
			return 0, err
		}
	}

	args := s.cursor.periodArgs(lists.Map(rewrites, func(r rewrite) calendar.Period {
		return calendar.Period{Start: r.At, End: r.At.Add(1)}
	})...)
	args["tenant_id"], args["through"] = s.erasure.TenantID, s.cursor.LastEntry
	args["found"], _ = json.Marshal(rewrites) // They are plain data.
	var moved []byte
	if err := s.tx.QueryRow(ctx, s.rewrite, args).Scan(&met, &moved); err != nil {
		return 0, err
	}

	if err := markHead(); err != nil || moved == nil {
		return met, err
	}
	_, err := s.tx.Exec(ctx, addToRollupsSQL, pgx.NamedArgs{"tenant_id": s.erasure.TenantID, "moved": moved})
	return met, err
}
