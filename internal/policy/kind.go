package policy

// Kind names a type of resource in the audit log and in the list of changes that nodes reload from.
type Kind string

const (
	KindModel    Kind = "model"
	KindProvider Kind = "provider"
	KindPlan     Kind = "plan"
	KindTenant   Kind = "tenant"
	KindTier     Kind = "tier"
	KindTeam     Kind = "team"
	KindUser     Kind = "user"
	KindKey      Kind = "key"
	KindLimit    Kind = "limit"
	KindGrant    Kind = "grant"
	KindChannel  Kind = "channel"
	// KindPriceList is an import of prices, or an update of the built-in ones.
	KindPriceList Kind = "price_list"
)
