package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/testkit/harness"
)

// These are the usual sizes.
const usualUsers, usualCalls, usualReplay, usualBillRows, usualDocuments = 10_000, 5000, 500, 10_000, 200

// bulkWork is the commands, imports and exports. Each size has a tenant of its own.
type bulkWork struct {
	sizing
	pool *pgxpool.Pool
	dir  string
	// tenant is the one at the present size, and key is one of its keys.
	tenant, key string
	// longestCall is the slowest of the calls that besideCalls has made.
	longestCall time.Duration
}

func (b *bulkWork) open(ctx context.Context, s *site) (err error) {
	b.site = s
	if b.dir, err = os.MkdirTemp("", "weir-bench-"); err != nil {
		return err
	}
	s.OnClose(func() error { return os.RemoveAll(b.dir) })
	if b.pool, err = s.openPool(ctx); err != nil {
		return err
	}
	// No call is sent to the provider.
	return s.ServeModel(ctx, "http://"+s.Address, oneCredential)
}

func (b *bulkWork) startTenant(ctx context.Context, times int) (err error) {
	b.tenant = strings.TrimPrefix(tenantPath(times), "/tenants/")
	b.key, err = b.addTenant(ctx, times, `{}`)
	return err
}

func preparePolicy(ctx context.Context, s *site) (comparison, error) {
	b := &bulkWork{}
	return b.comparisonOf(b.policyTasks, "an apply"), b.open(ctx, s)
}

// comparisonOf also reports the longest of the calls that were made beside some of the tasks.
func (b *bulkWork) comparisonOf(tasksAt func(context.Context, int) ([]task, error), beside string) comparison {
	return comparison{observe: func(ctx context.Context) ([]finding, error) {
		findings, err := b.observe(ctx, tasksAt)
		return append(findings, finding{
			what: "longest reserve and settle beside " + beside + ", in ms", figure: fmt.Sprint(b.longestCall.Milliseconds()),
			target: "1000", met: b.longestCall < time.Second,
		}), err
	}}
}

func (b *bulkWork) policyTasks(ctx context.Context, times int) ([]task, error) {
	if err := b.startTenant(ctx, times); err != nil {
		return nil, err
	}
	users := times * usualUsers
	file, moved := policyFile(b.tenant, users), usersFile(users)
	path, last := filepath.Join(b.dir, "policy.yaml"), personName(users-1)
	remote := []string{"WEIR_URL=http://" + b.Address, "WEIR_TOKEN=" + b.Token}
	stored := b.copyOut("users")

	return []task{
		{name: "weir apply", baseline: b.copyIn(file), weir: func(ctx context.Context, _ int) error {
			created := fmt.Sprintf("Applied: %d created", users+users/50+users/20)
			return b.besideCalls(ctx, func() error { return b.command(remote, created, "apply", "-f", path) })
		}},
		{name: "weir apply, unchanged", baseline: stored, weir: func(context.Context, int) error {
			return b.command(remote, "No changes", "apply", "-f", path)
		}},
		{name: "weir export", baseline: stored, weir: func(context.Context, int) error {
			return b.command(remote, last, "export", "--tenant", b.tenant)
		}},
		{name: "user import", baseline: b.copyIn(moved),
			weir: b.ask(http.MethodPost, "/user-imports", moved, fmt.Sprintf(`"changed":%d`, users))},
		{name: "users as CSV", baseline: stored, weir: b.ask(http.MethodGet, "/users.csv", "", last)},
	}, os.WriteFile(path, []byte(file), 0o600)
}

// besideCalls reserves and settles calls during some work, and once more after it, when the node has new rules to load.
func (b *bulkWork) besideCalls(ctx context.Context, work func() error) error {
	call := func(int64) error {
		const body = `{"model": "m", "user": "caller", "input_tokens": 1000, "max_output_tokens": 800}`
		held, err := b.Send(ctx, harness.Request{Path: "/v1/reserve", Token: b.key, Body: body})
		if err == nil {
			settle := fmt.Sprintf(`{"id": %s, "usage": %s}`, gjson.GetBytes(held, "id").Raw, usage)
			_, err = b.Send(ctx, harness.Request{Path: "/v1/settle", Token: b.key, Body: settle})
		}
		return err
	}
	during, err := timeBeside(call, work)
	after, afterErr := timeBeside(call, func() error { return nil })
	b.longestCall = slices.Max(slices.Concat(during, after, []time.Duration{b.longestCall}))
	return errors.Join(err, afterErr)
}

func prepareFiles(ctx context.Context, s *site) (comparison, error) {
	b := &bulkWork{}
	return b.comparisonOf(b.fileTasks, "an erasure"), b.open(ctx, s)
}

func (b *bulkWork) fileTasks(ctx context.Context, times int) ([]task, error) {
	if err := b.startTenant(ctx, times); err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	month := time.Date(now.Year(), now.Month()-1, 1, 0, 0, 0, 0, time.UTC)
	past, replayed := usageFile(times*usualCalls, month), usageFile(times*usualReplay, month)
	bill, replayPath := billFile(times*usualBillRows, month), filepath.Join(b.dir, "calls.csv")
	archive, err := zipFile(times * usualDocuments)
	report := fmt.Sprintf("/usage?from=%s&to=%s&group_by=day,user&format=",
		month.Format(time.DateOnly), month.AddDate(0, 1, 0).Format(time.DateOnly))
	entries, someone, allNew := b.copyOut("entries"), personName(0), fmt.Sprintf(`"new":%d`, times*usualCalls)

	return append([]task{
		{name: "usage import", baseline: b.copyIn(past),
			weir: b.ask(http.MethodPost, "/usage-imports?unknown_teams=create", past, allNew)},
		{name: "usage as CSV", turns: 3, baseline: entries, weir: b.ask(http.MethodGet, report+"csv", "", someone)},
		{name: "usage as FOCUS", turns: 3, baseline: entries, weir: b.ask(http.MethodGet, report+"focus", "", someone)},
		{name: "statement", turns: 3, baseline: entries,
			weir: b.ask(http.MethodGet, "/statement?format=csv&month="+month.Format("2006-01"), "", teamName(0))},
		{name: "bill upload", baseline: b.copyIn(bill), weir: func(ctx context.Context, _ int) error {
			return b.Admin(ctx, http.MethodPost, "/providers/fake/bills", bill, nil)
		}},
		{name: "weir replay", baseline: b.copyIn(replayed), weir: func(context.Context, int) error {
			remote := []string{"WEIR_URL=http://" + b.Address, "WEIR_TOKEN=" + b.key}
			return b.command(remote, fmt.Sprintf(`"admitted": %d`, times*usualReplay), "replay", "--json", replayPath)
		}},
		{name: "upload and inspection of a zip file",
			baseline: func(context.Context, int) error { return unzip(archive) },
			weir:     func(ctx context.Context, _ int) error { return b.upload(ctx, archive) }},
		{name: "erasure", baseline: entries, weir: func(ctx context.Context, _ int) error {
			return b.besideCalls(ctx, func() error { return b.erase(ctx, someone) })
		}},
	}, b.databaseTasks()...), errors.Join(err, os.WriteFile(replayPath, []byte(replayed), 0o600))
}

// databaseTasks work on every tenant, so at the larger size they have the smaller one's data too.
func (b *bulkWork) databaseTasks() []task {
	stores := func(databaseURL string) []string {
		return []string{
			"WEIR_DATABASE_URL=" + databaseURL, "WEIR_REDIS_URL=" + b.stack.RedisURL, "WEIR_SECRET=" + b.stack.Secret,
		}
	}
	own, entries, backup := stores(b.stack.DatabaseURL), b.copyOut("entries"), filepath.Join(b.dir, b.tenant+".dump")

	return []task{
		{name: "weir verify", baseline: entries, weir: func(context.Context, int) error {
			return b.command(own, "agree with the ledger", "verify")
		}},
		{name: "weir backup", baseline: entries, weir: func(context.Context, int) error {
			return b.command(own, "The backup is in", "backup", backup)
		}},
		{name: "weir restore", baseline: entries, weir: func(ctx context.Context, _ int) error {
			if _, err := b.pool.Exec(ctx, "CREATE DATABASE "+pgx.Identifier{b.tenant}.Sanitize()); err != nil {
				return err
			}
			empty, err := url.Parse(b.stack.DatabaseURL)
			if err != nil {
				return err
			}
			empty.Path = "/" + b.tenant
			return b.command(stores(empty.String()), "The backup is restored", "restore", backup)
		}},
	}
}

// ask calls the admin API below the tenant's path, and wants some text in the answer.
func (b *bulkWork) ask(method, path, body, want string) func(context.Context, int) error {
	return func(ctx context.Context, _ int) error {
		answer, err := b.Send(ctx, harness.Request{Method: method, Path: "/admin/v1/tenants/" + b.tenant + path, Body: body})
		if err != nil {
			return err
		}
		return mustHave(answer, want)
	}
}

func (b *bulkWork) upload(ctx context.Context, file string) error {
	answer, err := b.Send(ctx, harness.Request{Path: "/v1/uploads?name=notes.zip", Token: b.key, Body: file})
	poll := harness.Request{Method: http.MethodGet, Path: "/v1/uploads/" + gjson.GetBytes(answer, "id").Str, Token: b.key}
	for err == nil && slices.Contains([]string{"queued", "running"}, gjson.GetBytes(answer, "status").Str) {
		time.Sleep(10 * time.Millisecond)
		answer, err = b.Send(ctx, poll)
	}
	if err != nil {
		return err
	}
	return mustHave(answer, `"status":"accepted"`)
}

// erase repeats its request until the erasure has finished.
func (b *bulkWork) erase(ctx context.Context, user string) error {
	request := harness.Request{Path: "/admin/v1/tenants/" + b.tenant + "/users/" + url.PathEscape(user) + "/erase"}
	for {
		answer, err := b.Send(ctx, request)
		if err != nil || gjson.GetBytes(answer, "finished").Bool() {
			return err
		}
	}
}

// copyIn is the baseline for a file that comes in: Postgres stores its lines in a table with no index.
func (b *bulkWork) copyIn(file string) func(context.Context, int) error {
	return func(ctx context.Context, _ int) error {
		return pgx.BeginFunc(ctx, b.pool, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, "CREATE TABLE bench_lines (line text)"); err != nil {
				return err
			}
			if _, err := tx.Conn().PgConn().CopyFrom(ctx, strings.NewReader(file), "COPY bench_lines FROM STDIN"); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, "DROP TABLE bench_lines")
			return err
		})
	}
}

// copyOut is the baseline for work on what is stored: Postgres writes out the tenant's rows of one table.
func (b *bulkWork) copyOut(table string) func(context.Context, int) error {
	const statement = "COPY (SELECT * FROM %s WHERE tenant_id = (SELECT id FROM tenants WHERE name = '%s')) TO STDOUT"
	return func(ctx context.Context, _ int) error {
		return b.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			_, err := conn.Conn().PgConn().CopyTo(ctx, io.Discard, fmt.Sprintf(statement, table, b.tenant))
			return err
		})
	}
}

func unzip(file string) error {
	archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
	if err != nil {
		return err
	}
	for _, member := range archive.File {
		if _, err := fs.ReadFile(archive, member.Name); err != nil {
			return err
		}
	}
	return nil
}
