package demo

import (
	"math/rand/v2"
	"time"

	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/policy"
)

const (
	acme        = "acme"
	acmeAdmin   = "admin@acme.example"
	acmeFinance = "noor.ledger@acme.example"
	acmeOnCall  = "theo.pager@acme.example"

	nearTeam    = "ml"
	blockedTeam = "marketing"
	spikeTeam   = "platform"
	department  = "engineering"
)

// acmeStory is a company whose engineers use coding agents.
func acmeStory(options Options, random *rand.Rand) (*tenant, error) {
	t, err := newTenant(domain.Tenant{
		Name: acme, DisplayName: "Acme Rockets", Plan: "enterprise", TimeZone: "America/New_York", WeeklySummary: true,
	}, Days, options, random)
	if err != nil {
		return nil, err
	}
	t.days.MonthStartsOn = midMonthStart(t.history.End)
	t.MonthStartsOn = &t.days.MonthStartsOn

	staff, edits := acmeStaff(t)
	office := []stream{
		{key: "coding-agents", team: spikeTeam, model: sageMedium, work: code,
			prompt: 260_000, output: 5000, perDay: 110, growth: 1.5, tag: forProjects("launchpad", "telemetry", "")},
		{key: "coding-agents", team: "product", model: sageMedium, work: code,
			prompt: 200_000, output: 4000, perDay: 95, growth: 1.7, tag: forProjects("mission-planner", "launchpad", "")},
		{key: "coding-agents", team: nearTeam, model: sageLarge, work: code,
			prompt: 100_000, output: 2500, perDay: 70, growth: 3, tag: forProjects("orbit-ranking", "parts-search")},
		{key: "staff-chat", team: nearTeam, model: wrenPro, work: chat,
			prompt: 40_000, output: 1800, perDay: 16, growth: 1.5},
		{key: "staff-chat", team: "product", model: wrenPro, work: chat,
			prompt: 30_000, output: 1500, perDay: 20, growth: 1.3},
		{key: "staff-chat", team: "data", model: wrenPro, work: chat,
			prompt: 90_000, output: 2500, perDay: 30, growth: 1.3, tag: forCustomers()},
		{key: "campaign-writer", team: blockedTeam, model: sageLarge, work: ask,
			prompt: 14_000, output: 2600, perDay: 36, growth: 2.4, reliable: true},
		{key: "design-studio", team: "design", model: easel, work: draw, perDay: 22, growth: 1.4},
		{key: "helpdesk", team: "support", model: sageMedium, work: ask,
			prompt: 45_000, output: 900, perDay: 60, growth: 1.6, tag: forCustomers()},
	}

	for i := range office {
		office[i].users = staff[office[i].team]
	}
	t.generate(officeHours, office...)
	t.generate(allHours, stream{
		key: "nightly-index", team: "data", model: wrenEmbed, work: ask, prompt: 1_200_000, perDay: 20, growth: 1.2,
	})

	t.setUp(acmeAdmin, append(edits, acmeLimits(t)...)...)
	acmeEvents(t, staff)
	acmeSpike(t, office[0])
	acmeGoingRun(t, office[1])
	acmeSelfService(t, staff[nearTeam][1])
	acmeDirectory(t, staff)
	return t, nil
}

// acmeStaff returns each team's people, and the edits that make tiers, tags, teams, users and keys.
func acmeStaff(t *tenant) (map[string][]string, []edit) {
	edits := []edit{
		putTier(domain.Tier{Name: "staff", Limits: rateLimits("5", "60", "1000000", monthlySpend("500"))}),
		putTier(domain.Tier{Name: "engineer", Limits: rateLimits("20", "600", "5000000", monthlySpend("900"))}),
		setDefaultTier("staff"),
		put((*policy.Store).Channels, "finance", domain.Channel{
			Type: domain.ChannelEmail, To: []string{"finance@acme.example"},
		}),
	}

	edits = append(edits, declareAcmeTags()...)

	staff := map[string][]string{}
	people := nameSource{}
	for _, team := range acmeTeams() {
		t.parents[team.Name] = team.Parent
		edits = append(edits, putTeam(team.Team))
		if team.people > 0 {
			staff[team.Name] = people.take(team.people)
			edits = append(edits, importUsers(staff[team.Name], "acme.example", policy.UserRow{Team: &team.Name}))
		}
	}

	for _, key := range []domain.Key{
		{Name: "coding-agents", Models: domain.Globs{"sage-*"}},
		{Name: "staff-chat"},
		{Name: "campaign-writer", Team: blockedTeam, Tags: map[string]string{projectTag: "spring-launch"}},
		{Name: "design-studio", Team: "design", Models: domain.Globs{easel}},
		{Name: "helpdesk", Team: "support"},
		{Name: "nightly-index", Team: "data", Priority: domain.PriorityBatch,
			Tags: map[string]string{projectTag: "parts-search"}},
		{Name: "hackathon"},
	} {
		edits = append(edits, putKey(key))
	}

	for _, signIn := range SignIns() {
		if signIn.Role.TakesTeam() {
			edits = append(edits, addAccount(signIn.Spec))
		}
	}
	return staff, append(edits,
		addAccount(account.Spec{Email: acmeFinance, Role: account.Admin}),
		addAccount(account.Spec{Email: acmeOnCall, Role: account.Admin}))
}

type staffedTeam struct {
	domain.Team
	people int
}

// acmeTeams lists the department before the teams under it, which take its default tier.
func acmeTeams() []staffedTeam {
	return []staffedTeam{
		{domain.Team{Name: department, DisplayName: "Engineering", CostCenter: "ENG-100", DefaultTier: "engineer"}, 0},
		{domain.Team{Name: spikeTeam, DisplayName: "Platform", CostCenter: "ENG-110", Parent: department}, 16},
		{domain.Team{Name: "product", DisplayName: "Product engineering", CostCenter: "ENG-120", Parent: department}, 22},
		{domain.Team{Name: nearTeam, DisplayName: "Machine learning", CostCenter: "RND-200", Parent: department}, 10},
		{domain.Team{Name: "data", DisplayName: "Data", CostCenter: "RND-200", DefaultTier: "engineer"}, 7},
		{domain.Team{Name: "design", DisplayName: "Design", CostCenter: "ENG-120"}, 5},
		{domain.Team{Name: blockedTeam, DisplayName: "Marketing", CostCenter: "GTM-310"}, 8},
		{domain.Team{
			Name: "support", DisplayName: "Customer support", CostCenter: "GTM-340",
			Models: domain.Globs{sageMedium, sageSmall}, Tags: map[string]string{projectTag: "helpdesk"},
		}, 12},
	}
}

// acmeLimits are those that the company began with.
func acmeLimits(t *tenant) []edit {
	return []edit{
		putLimit(t.ampleBudget("", 1.4)), putLimit(t.ampleBudget(spikeTeam, 1.25)), putLimit(t.ampleBudget("product", 1.3)),
		putLimit(t.ampleBudget(nearTeam, 1)), putLimit(t.ampleBudget("data", 1.8)), putLimit(t.ampleBudget(blockedTeam, 1)),
		putLimit(t.ampleBudget(department, 1.35)),
		putLimit(quota("design-images", "team:design", "units."+images, "5000", calendar.Month)),
		putLimit(domain.Limit{
			Name: "calls-at-once", Scope: "user:*", Meter: domain.MeterRequests, Amount: "8", Window: domain.WindowConcurrent,
		}),
		putLimit(perMinuteLimit("helpdesk-requests", "key:helpdesk", domain.MeterRequests, "300")),
	}
}

// acmeEvents are the changes that admins made since.
func acmeEvents(t *tenant, staff map[string][]string) {
	t.sortCalls()
	lastWeek := t.spent("support", calendar.Period{Start: t.daysAgo(7, 0), End: t.daysAgo(0, 0)})
	downgrade := quota("support-daily", "team:support", domain.MeterCost, dollars(round(lastWeek, 0.15)), calendar.Day)
	downgrade.Action = domain.ActionDowngrade
	downgrade.DowngradeTo = sageSmall
	exception := quota("model-training-lead", "user:"+staff[nearTeam][0], domain.MeterCost, "2000", calendar.Month)
	exception.Replaces = "tier.engineer.monthly-spend"
	trial := quota("daily-spend-trial", "user:*", domain.MeterCost, "20", calendar.Day)
	trial.Action = domain.ActionObserve

	t.schedule(t.workingDayAgo(64, 11.2), acmeOnCall, putKey(domain.Key{Name: "hackathon", Disabled: true}))
	t.schedule(t.workingDayAgo(52, 15.6), acmeFinance, putLimit(trial))
	t.schedule(t.workingDayAgo(45, 10.3), acmeFinance, putLimit(downgrade))
	t.schedule(t.workingDayAgo(38, 14.1), acmeAdmin, putLimit(exception))
	// Finance tightens two budgets as the month begins, and gives each customer one.
	t.schedule(t.month().Start.Add(9*time.Hour), acmeFinance,
		putLimit(t.nearBudget(nearTeam)), putLimit(t.spentBudget(blockedTeam, t.workingDayAgo(2, 12))),
		putLimit(t.customerBudget()))
	t.prepayCustomer(acmeFinance, "comet-couriers")
	t.schedule(t.daysAgo(1, 16.4), acmeAdmin, putKey(domain.Key{
		Name: tryKey, Access: []domain.Access{domain.AccessAdmin}, ExpiresAt: t.daysAgo(-30, 0).Format(time.DateOnly),
	}))
}
