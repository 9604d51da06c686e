// Package jobs is the schedule. A job is one bounded pass that belongs to another package.
// Every node has the same schedule, and a lock in Postgres lets one of them run each job at a time.
package jobs

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir/weir/db"
)

// maxPass bounds one run of any job.
const maxPass = 5 * time.Minute

// Job is a pass and how often to run it.
type Job struct {
	Name  string
	Every time.Duration
	Pass  func(context.Context) error
}

// Runner runs jobs on one node.
type Runner struct {
	pool *pgxpool.Pool
	log  *slog.Logger
	runs *prometheus.CounterVec
}

func NewRunner(pool *pgxpool.Pool, log *slog.Logger, metrics prometheus.Registerer) *Runner {
	return &Runner{pool: pool, log: log, runs: promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "weir_job_runs_total", Help: "Passes that this node ran, by job and result: ok or failed.",
	}, []string{"job", "result"})}
}

// Run keeps the schedule until ctx ends, and then waits for the passes under way.
func (r *Runner) Run(ctx context.Context, jobs []Job) error {
	scheduler, err := gocron.NewScheduler()
	if err != nil {
		return err
	}
	for _, job := range jobs {
		var failing atomic.Bool
		task := gocron.NewTask(func() {
			_, err := r.RunOnce(ctx, job)
			// A job that runs every second would otherwise fill the log for a whole outage.
			if wasFailing := failing.Swap(err != nil); err != nil && !wasFailing && ctx.Err() == nil {
				r.log.Error("a job fails", "job", job.Name, "error", err)
			}
		})
		_, err := scheduler.NewJob(gocron.DurationJob(job.Every), task,
			gocron.WithSingletonMode(gocron.LimitModeReschedule), gocron.WithStartAt(gocron.WithStartImmediately()))
		if err != nil {
			return err
		}
	}
	scheduler.Start()
	<-ctx.Done()
	return scheduler.Shutdown()
}

// RunOnce runs one pass, unless another node is running that job.
func (r *Runner) RunOnce(ctx context.Context, job Job) (ran bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, maxPass)
	defer cancel()
	conn, err := r.pool.Acquire(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Release()
	if locked, err := db.New(conn).JobTryLock(ctx, job.Name); err != nil || !locked {
		return false, err
	}
	defer func() {
		// The lock ends with its connection, which must not go back to the pool still holding it.
		if db.New(conn).JobUnlock(ctx, job.Name) != nil {
			_ = conn.Conn().Close(ctx)
		}
	}()

	result := "ok"
	if err = job.Pass(ctx); err != nil {
		result = "failed"
	}
	r.runs.WithLabelValues(job.Name, result).Inc()
	return true, err
}
