package report

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/paging"
	"github.com/weir/weir/internal/platform/ptr"
)

// Months is spend in the present month so far and in the whole of the one before, by each tenant's own calendar.
type Months struct {
	ThisMonth money.Amount `json:"this_month"`
	LastMonth money.Amount `json:"last_month"`
}

// TenantSpend is one tenant, as the operator compares them.
type TenantSpend struct {
	Name        string `json:"name"`
	DisplayName string `json:"display_name,omitempty"`
	Plan        string `json:"plan,omitempty"`
	Disabled    bool   `json:"disabled"`
	Months
}

// TenantsSpend is a page of tenants. Count and Total cover all pages.
type TenantsSpend struct {
	paging.Page[TenantSpend]
	Count int    `json:"count"`
	Total Months `json:"total"`
}

// Tenants ranks by spend those whose name, display name or plan holds the search.
func (r *Reports) Tenants(ctx context.Context, search string, request paging.Request) (TenantsSpend, error) {
	all, err := inSnapshot(ctx, r, func(ctx context.Context, tx pgx.Tx) ([]TenantSpend, error) {
		return r.sumTenants(ctx, tx, strings.ToLower(search))
	})
	if err != nil {
		return TenantsSpend{}, err
	}
	slices.SortFunc(all, func(a, b TenantSpend) int {
		bySpend := cmp.Or(cmp.Compare(b.ThisMonth, a.ThisMonth), cmp.Compare(b.LastMonth, a.LastMonth))
		return cmp.Or(bySpend, cmp.Compare(a.Name, b.Name))
	})

	spend := TenantsSpend{Count: len(all)}
	for _, tenant := range all {
		spend.Total.ThisMonth = money.Sum(spend.Total.ThisMonth, tenant.ThisMonth)
		spend.Total.LastMonth = money.Sum(spend.Total.LastMonth, tenant.LastMonth)
	}

	spend.Page, err = pageByPlace(all, request)
	return spend, err
}

// pageByPlace cuts a page from a whole list, whose items all differ.
func pageByPlace[T comparable](all []T, request paging.Request) (paging.Page[T], error) {
	place := func(item T) string { return strconv.Itoa(slices.Index(all, item)) }
	return paging.Fetch(request, place, func(first string, size int32) ([]T, error) {
		skip, err := strconv.Atoi(cmp.Or(first, "0"))
		if err != nil || skip < 0 {
			return nil, paging.BadCursor()
		}
		rest := all[min(skip, len(all)):]
		return rest[:min(int(size), len(rest))], nil
	})
}

// manyRollups is where adding up a tenant's months takes longer than bringing their tallies up to date.
const manyRollups = 2000

// comparedTenant is a tenant with its own two months.
type comparedTenant struct {
	TenantSpend
	thisMonth, lastMonth calendar.Period
}

// sumTenants adds up all but the largest in one statement.
func (r *Reports) sumTenants(ctx context.Context, tx pgx.Tx, search string) ([]TenantSpend, error) {
	byID, err := r.findTenants(ctx, tx, search)
	if err != nil {
		return nil, err
	}
	months := db.ReportTenantsSpendParams{Most: manyRollups}
	for id, tenant := range byID {
		months.TenantIds = append(months.TenantIds, id)
		months.LastStarts = append(months.LastStarts, tenant.lastMonth.Start)
		months.Starts = append(months.Starts, tenant.thisMonth.Start)
		months.Ends = append(months.Ends, tenant.thisMonth.End)
	}

	sums, err := db.New(tx).ReportTenantsSpend(ctx, months)
	if err != nil {
		return nil, err
	}
	tenants := make([]TenantSpend, len(sums))
	for i, sum := range sums {
		tenant := byID[sum.TenantID]
		tenant.Months = Months{ThisMonth: money.Amount(sum.ThisMonth), LastMonth: money.Amount(sum.LastMonth)}
		if sum.Rollups == manyRollups {
			if tenant.Months, err = r.talliedMonths(ctx, tx, sum.TenantID, tenant); err != nil {
				return nil, err
			}
		}
		tenants[i] = tenant.TenantSpend
	}
	return tenants, nil
}

func (r *Reports) findTenants(ctx context.Context, tx pgx.Tx, search string) (map[int64]comparedTenant, error) {
	rows, err := db.New(tx).ReportTenants(ctx)
	if err != nil {
		return nil, err
	}

	byID := map[int64]comparedTenant{}
	now := r.now()
	for _, row := range rows {
		tenant := TenantSpend{Name: row.Name, DisplayName: row.DisplayName, Plan: ptr.Value(row.Plan), Disabled: row.Disabled}
		if !strings.Contains(strings.ToLower(tenant.Name+"\n"+tenant.DisplayName+"\n"+tenant.Plan), search) {
			continue
		}
		zone, err := calendar.LoadZone(row.TimeZone)
		if err != nil {
			return nil, err
		}
		days := calendar.Calendar{Zone: zone, MonthStartsOn: int(row.MonthStartsOn)}
		month := days.Period(calendar.Month, now)
		byID[row.ID] = comparedTenant{
			TenantSpend: tenant, thisMonth: month, lastMonth: days.Period(calendar.Month, month.Start.Add(-time.Second)),
		}
	}
	return byID, nil
}

func (r *Reports) talliedMonths(ctx context.Context, tx pgx.Tx, tenantID int64, tenant comparedTenant) (Months, error) {
	thisMonth, thisErr := r.talliedCost(ctx, tx, tenantID, tenant.thisMonth)
	lastMonth, lastErr := r.talliedCost(ctx, tx, tenantID, tenant.lastMonth)
	return Months{ThisMonth: thisMonth, LastMonth: lastMonth}, errs.First(thisErr, lastErr)
}

func (r *Reports) talliedCost(
	ctx context.Context, tx pgx.Tx, tenantID int64, month calendar.Period,
) (money.Amount, error) {
	p, err := r.newPivot(ctx, tx, auth.WholeTenant(tenantID), Query{Range: Range{From: month.Start, To: month.End}})
	if err != nil {
		return 0, err
	}
	total, err := p.total(ctx)
	return total.Cost, err
}

// AnyCalls reports whether the installation has ever booked a call.
func (r *Reports) AnyCalls(ctx context.Context) (bool, error) {
	return db.New(r.pool).ReportAnyCalls(ctx)
}
