package main

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"
)

func TestFirstStartThenCtrlCThenSecondStart(t *testing.T) {
	t.Parallel()
	in, dir := privateInstall(t)
	first := in.serve()
	token := first.setupToken()
	first.wantPrinted("Its data is in " + dir)
	operator := newBrowser(t)
	operator.visit(first.url+"/setup?token="+token, "200 /setup")
	operator.submit(first.url+"/setup", url.Values{"token": {token}, "email": {"op@example.com"}, "password": {password}}, "200 /operator")
	newBrowser(t).visit(first.url+"/setup?token="+token, "404 /setup")

	key := first.addAcme()
	first.addBudget("0.02")
	first.spendUnit(key)
	open := first.reserveUnit(key)
	in.run(1, "serve").wantComplaint("another weir serve", dir)

	servers := serverPids(t, dir)
	first.signal(syscall.SIGINT).wantExit(0)
	for name, pid := range servers {
		if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("%s outlived Weir", name)
		}
	}
	if line := first.logged(func(l logLine) bool { return l.Level == "ERROR" }); line.Level != "" {
		t.Errorf("a clean run logged %+v", line)
	}

	second := in.serve()
	operator.visit(second.url+"/operator", "200 /operator")
	second.read("/limits/budget/status").Want(http.StatusOK, "used=0.01", "held=0.01")
	second.post(key, "/v1/settle", open).Want(http.StatusOK, "cost=0.01")
	second.post(key, "/v1/reserve", unitReserve).Want(http.StatusTooManyRequests, "error.code=quota_exceeded")
	second.signal(syscall.SIGTERM).wantExit(0)
	if strings.Contains(second.stdout.String(), "/setup") {
		t.Error("a start after setup printed a setup link")
	}
}

func serverPids(t *testing.T, dir string) map[string]int {
	t.Helper()
	options, err := redis.ParseURL(attach(t, dir).RedisURL)
	must(t, err)
	client := redis.NewClient(options)
	defer client.Close()
	redisPid, err := strconv.Atoi(client.InfoMap(t.Context(), "server").Item("Server", "process_id"))
	must(t, err)

	pidFile, err := os.ReadFile(filepath.Join(dir, "postgres", "data", "postmaster.pid"))
	must(t, err)
	postgresPid, err := strconv.Atoi(strings.Fields(string(pidFile))[0])
	must(t, err)
	return map[string]int{"Postgres": postgresPid, "Redis": redisPid}
}

func TestAcknowledgedSettlesSurviveSIGKILL(t *testing.T) {
	t.Parallel()
	in, _ := privateInstall(t)
	first := in.serve()
	key := first.addAcme()
	first.addBudget("5")
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			for range 25 {
				first.spendUnit(key)
			}
		})
	}
	callers.Wait()
	first.signal(syscall.SIGKILL).wantExit(killed)

	second := in.serve()
	second.read("/events?limit=1000").Want(http.StatusOK, "items.#=500")
	second.usage().Want(http.StatusOK, "total.requests=500", "total.cost=5")
	second.read("/limits/budget/status").Want(http.StatusOK, "used=5", "held=0")
	second.post(key, "/v1/reserve", unitReserve).Want(http.StatusTooManyRequests, "error.code=quota_exceeded")
	in.run(0, "verify")
}
