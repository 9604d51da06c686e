package directory

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
)

// MaxEmails bounds one user's emails.
const MaxEmails = 20

// Profile is what Weir keeps of a person, as the directory sent it. Its JSON is stored, and has SCIM's names.
// Weir has no use for passwords, telephones and postal addresses, and keeps none.
type Profile struct {
	UserName    string     `json:"userName"`
	ExternalID  string     `json:"externalId,omitempty"`
	Active      bool       `json:"active"`
	DisplayName string     `json:"displayName,omitempty"`
	Title       string     `json:"title,omitempty"`
	Name        Name       `json:"name,omitzero"`
	Emails      []Email    `json:"emails,omitempty"`
	Enterprise  Enterprise `json:"urn:ietf:params:scim:schemas:extension:enterprise:2.0:User,omitzero"`
}

type Name struct {
	Formatted  string `json:"formatted,omitempty"`
	GivenName  string `json:"givenName,omitempty"`
	MiddleName string `json:"middleName,omitempty"`
	FamilyName string `json:"familyName,omitempty"`
}

type Email struct {
	Value   string `json:"value"`
	Type    string `json:"type,omitempty"`
	Primary bool   `json:"primary"`
}

// Enterprise is SCIM's extension for employees.
type Enterprise struct {
	EmployeeNumber string  `json:"employeeNumber,omitempty"`
	CostCenter     string  `json:"costCenter,omitempty"`
	Organization   string  `json:"organization,omitempty"`
	Division       string  `json:"division,omitempty"`
	Department     string  `json:"department,omitempty"`
	Manager        Manager `json:"manager,omitzero"`
}

// Manager has the id of another user.
type Manager struct {
	Value string `json:"value"`
}

// Text is an attribute that is one piece of text.
type Text struct {
	Path  string
	Value *string
}

// Texts lists all the attributes but active and emails.
func (p *Profile) Texts() []Text {
	name, job := &p.Name, &p.Enterprise
	return []Text{
		{"userName", &p.UserName}, {"externalId", &p.ExternalID}, {"displayName", &p.DisplayName}, {"title", &p.Title},
		{"name.formatted", &name.Formatted}, {"name.givenName", &name.GivenName},
		{"name.middleName", &name.MiddleName}, {"name.familyName", &name.FamilyName},
		{"employeeNumber", &job.EmployeeNumber}, {"costCenter", &job.CostCenter}, {"organization", &job.Organization},
		{"division", &job.Division}, {"department", &job.Department}, {"manager.value", &job.Manager.Value},
	}
}

func (p *Profile) check() error {
	if strings.TrimSpace(p.UserName) == "" {
		return errs.Invalid("userName", "is required")
	}
	if len(p.Emails) > MaxEmails {
		return errs.Invalid("emails", "must have at most %d entries", MaxEmails)
	}

	err := errs.CheckName("userName", p.UserName)
	for _, text := range p.Texts() {
		err = errs.First(err, errs.CheckText(text.Path, *text.Value, MaxTextBytes))
	}
	for _, email := range p.Emails {
		err = errs.First(err, errs.CheckName("emails.value", email.Value), errs.CheckName("emails.type", email.Type))
	}
	return err
}

// login is the userName as a name in Weir.
func (p *Profile) login() string { return strings.TrimSpace(p.UserName) }

// email is the primary one, or else the one for work, the first, or a userName that is an address.
func (p *Profile) email() string {
	for _, fits := range []func(Email) bool{
		func(email Email) bool { return email.Primary },
		func(email Email) bool { return strings.EqualFold(email.Type, "work") },
		func(Email) bool { return true },
	} {
		if i := slices.IndexFunc(p.Emails, fits); i >= 0 {
			return strings.TrimSpace(p.Emails[i].Value)
		}
	}
	if strings.Contains(p.UserName, "@") {
		return p.login()
	}
	return ""
}

func (p *Profile) terms(id uuid.UUID) []string {
	matches := []Match{
		{ByID, id.String()}, {ByUserName, p.UserName}, {ByExternalID, p.ExternalID}, {ByDisplayName, p.DisplayName},
		{ByActive, strconv.FormatBool(p.Active)}, {ByGivenName, p.Name.GivenName}, {ByFamilyName, p.Name.FamilyName},
		{ByManager, p.Enterprise.Manager.Value}, {ByEmployee, p.Enterprise.EmployeeNumber},
	}
	for _, email := range p.Emails {
		matches = append(matches, Match{ByEmail, email.Value}, Match{ByEmailOfType(email.Type), email.Value})
	}
	return termsOf(matches)
}

// termsOf leaves out the attributes that have no value.
func termsOf(matches []Match) []string {
	return lists.Map(lists.Filter(matches, func(m Match) bool { return m.Value != "" }), Match.term)
}

// changesFrom names the attributes that differ, apart from active.
func (p *Profile) changesFrom(before *Profile) (paths []string) {
	earlier := before.Texts()
	for i, text := range p.Texts() {
		if *text.Value != *earlier[i].Value {
			paths = append(paths, text.Path)
		}
	}
	if !slices.Equal(p.Emails, before.Emails) {
		paths = append(paths, "emails")
	}
	return paths
}
