package limiter

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// NewClient returns a client for redis://, rediss://, unix://, redis+cluster://a:1,b:2
// or redis+sentinel://a:1,b:2/master. Its errors never quote the URL, which may hold a password.
func NewClient(address string) (redis.UniversalClient, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	scheme, topology, _ := strings.Cut(scheme, "+")

	// go-redis parses one host, so the list is taken out first.
	hostsEnd := strings.IndexAny(rest+"/", "/?")
	hostsStart := strings.LastIndex(rest[:hostsEnd], "@") + 1
	hosts, master := strings.Split(rest[hostsStart:hostsEnd], ","), ""
	tail := rest[hostsEnd:]
	if topology == "sentinel" {
		path, query, _ := strings.Cut(tail, "?")
		master, tail = strings.Trim(path, "/"), "?"+query
	}
	options, err := redis.ParseURL(scheme + "://" + rest[:hostsStart] + hosts[0] + tail)
	if _, quoting := errors.AsType[*url.Error](err); quoting || err != nil && !strings.HasPrefix(scheme, "redis") {
		return nil, errors.New("it must look like redis://user:password@host:6379/0")
	}
	if err != nil {
		return nil, err
	}
	// A dead server must fail fast. One retry gets past a pooled connection that it closed.
	options.ContextTimeoutEnabled, options.MaxRetries, options.DialerRetries = true, 1, 1

	universal := &redis.UniversalOptions{
		Addrs: hosts, MasterName: master, Username: options.Username, Password: options.Password, TLSConfig: options.TLSConfig,
		ContextTimeoutEnabled: true, MaxRetries: options.MaxRetries, DialerRetries: options.DialerRetries,
	}
	switch {
	case topology == "" && len(hosts) == 1:
		return redis.NewClient(options), nil
	case topology == "cluster":
		return redis.NewClusterClient(universal.Cluster()), nil
	case topology == "sentinel" && master != "":
		return redis.NewFailoverClient(universal.Failover()), nil
	default:
		return nil, errors.New("several hosts need redis+cluster://a:1,b:2 or redis+sentinel://a:1,b:2/master")
	}
}

// NoEviction is the only maxmemory-policy under which limits hold.
const NoEviction = "noeviction"

func infoField(info, name string) string {
	_, rest, _ := strings.Cut(info, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Check makes sure that Redis answers and will never evict a key, which would silently reset a limit.
func (l *Limiter) Check(ctx context.Context) error {
	err := l.eachServer(ctx, func(ctx context.Context, server redis.Cmdable) error {
		info, err := server.Info(ctx, "memory").Result()
		if err != nil {
			return err
		}
		if policy := infoField(info, "maxmemory_policy"); policy != NoEviction {
			return fmt.Errorf("it may evict keys: its maxmemory-policy is %s and must be noeviction", policy)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.Ping(ctx)
}

// Ping makes sure that Redis answers, and reads its clock.
func (l *Limiter) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.options.Timeout)
	defer cancel()
	sent := time.Now()
	now, err := l.client.Time(ctx).Result()
	if err == nil {
		l.observeClock(now, sent)
	}
	return err
}

func (l *Limiter) eachServer(ctx context.Context, visit func(context.Context, redis.Cmdable) error) error {
	if cluster, ok := l.client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error { return visit(ctx, master) })
	}
	return visit(ctx, l.client)
}
