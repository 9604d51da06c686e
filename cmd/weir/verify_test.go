package main

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestVerifyFindsAndRepairsWithOrWithoutServe(t *testing.T) {
	t.Parallel()
	in, dir := privateInstall(t)
	s := in.serve()
	key := s.addAcme()
	s.addBudget("1")
	for range 3 {
		s.spendUnit(key)
	}
	s.reserveUnit(key)

	databaseURL := attach(t, dir).DatabaseURL
	addADollarToRollups := func() {
		conn, err := pgx.Connect(t.Context(), databaseURL)
		must(t, err)
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), "UPDATE rollups SET cost = cost + 1000000000")
		must(t, err)
	}
	findAndRepair := func() {
		difference := []string{`tenant "acme": team day rollup`, `team "ml"`, "$-1"}
		in.run(1, "verify").wantPrinted(difference...)
		in.run(0, "verify", "--repair").wantPrinted(difference...).wantPrinted("repaired")
		in.run(0, "verify").wantPrinted("Tenants checked: 1. Quota counters checked: 1.", "agree with the ledger")
	}

	in.run(0, "verify").wantPrinted("Tenants checked: 1. Quota counters checked: 1.", "agree with the ledger")
	addADollarToRollups()
	findAndRepair()
	s.spendUnit(key)
	s.usage().Want(http.StatusOK, "total.cost=0.04")

	addADollarToRollups()
	s.signal(syscall.SIGINT).wantExit(0)
	findAndRepair()
	s = in.serve()
	s.usage().Want(http.StatusOK, "total.cost=0.04")
	s.read("/limits/budget/status").Want(http.StatusOK, "used=0.04", "held=0.01")
}
