// Package pooler opens connections that work both straight to Postgres and through a pooler such as PgBouncer.
//
// A pooler in transaction mode gives each transaction any of its sessions. So nothing may be left in a session for
// later: no prepared statement, no LISTEN, no lock and no setting.
package pooler

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	poolSize       = 8
	connectTimeout = 5 * time.Second
	// ownSession is the key under which a connection notes whether it has a session to itself.
	ownSession = "weir.own_session"
)

// ErrBadURL continues the name of a setting. The parser's own message cannot always hide the URL's password.
var ErrBadURL = errors.New("is not valid: it must look like postgres://user:password@host:5432/database")

// ParseConfig reads a URL, and adds Weir's defaults.
func ParseConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, ErrBadURL
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = poolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}

	// A plan kept from when a table was young, as a new month's partition is, picks any index or none.
	// So statements are planned each time, unless they use plans.go.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.AfterConnect = startSession
	return config, nil
}

func startSession(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, "SET "+strings.Join(sessionSettings(), "; SET ")); err != nil {
		return err
	}
	// A pooler has no one process to name when a client connects, so it makes up a number.
	process, err := backendProcess(ctx, conn)
	conn.PgConn().CustomData()[ownSession] = process == conn.PgConn().PID()
	return err
}

func backendProcess(ctx context.Context, conn *pgx.Conn) (id uint32, err error) {
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&id)
	return id, err
}

func isPooled(conn *pgx.Conn) bool { return conn.PgConn().CustomData()[ownSession] == false }

// IsInUse reports whether a pool from ParseConfig leads to a pooler or a proxy of any kind.
func IsInUse(ctx context.Context, pool *pgxpool.Pool) (inUse bool, err error) {
	err = pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		inUse = isPooled(conn.Conn())
		return nil
	})
	return inUse, err
}

// SharesSessions tells a pooler in transaction mode from a proxy that gives each client a session. It looks whether
// a connection's session changes, or goes to a second connection.
func SharesSessions(ctx context.Context, conn *pgx.Conn) (bool, error) {
	first, err := backendProcess(ctx, conn)
	if err != nil || first == conn.PgConn().PID() {
		return false, err
	}
	second, err := pgx.ConnectConfig(ctx, conn.Config())
	if err != nil {
		return false, err
	}
	defer second.Close(ctx)

	// The turns are uneven, since a pooler that takes its sessions in rotation could keep two clients apart.
	const turns = 30
	for turn := range turns {
		asking := conn
		if turn%3 == 2 {
			asking = second
		}
		process, err := backendProcess(ctx, asking)
		if err != nil {
			return false, err
		}
		if (asking == conn) != (process == first) {
			return true, nil
		}
	}
	return false, nil
}
