package limits

import (
	"strings"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/paths"
	"github.com/weir/weir/views/words"
	"github.com/weir/weir/web/console/page"
)

const withTeamsUnder = ", with the teams under it"

// Sentence is words.Limit with a team's display name. It says so if the limit also counts the teams under a team.
func Sentence(c *page.Context, limit domain.SourcedLimit) string {
	coversOthers := coversTeamsUnder(c, limit.Kind, limit.Subject)
	limit.Subject = c.TitleIn(limit.Kind.Dimension(), limit.Subject)
	if coversOthers {
		return words.Whom(limit) + withTeamsUnder + ", " + words.Allowance(limit.Limit)
	}
	return words.Limit(limit)
}

// coversTeamsUnder takes an empty subject for each team.
func coversTeamsUnder(c *page.Context, kind domain.ScopeKind, subject string) bool {
	return kind == domain.ScopeTeam && (c.HasTeamsUnder(subject) || subject == "" && c.HasNestedTeams())
}

// subjectTitle is words.Subject with a team's display name.
func subjectTitle(c *page.Context, kind domain.ScopeKind, subject string) string {
	return words.Subject(kind, c.TitleIn(kind.Dimension(), subject))
}

// subjectPhrase turns "team:ml" into "team Machine Learning".
func subjectPhrase(c *page.Context, scope string) string {
	prefix, name, _ := strings.Cut(scope, ":")
	kind := domain.ScopeKind(prefix)
	return strings.TrimSpace(kind.Noun() + " " + c.TitleIn(kind.Dimension(), name))
}

// subjectName drops the kind from "user:ana". Under a limit on users, a key stands for its calls that name none.
func subjectName(c *page.Context, subject string, kind domain.ScopeKind) string {
	given, name, _ := strings.Cut(subject, ":")
	if given != string(kind) {
		return given + " " + name + " (no user)"
	}
	return c.TitleIn(kind.Dimension(), name)
}

// typedSubject takes a team's display name for its name.
func typedSubject(c *page.Context, kind domain.ScopeKind, typed string) (string, error) {
	if kind != domain.ScopeTeam || typed == "" {
		return typed, nil
	}
	return c.TeamCalled(typed)
}

// subjectInForm is empty for a limit that has only one subject.
func subjectInForm(c *page.Context, limit domain.SourcedLimit) (string, error) {
	if !limit.CountsEach() {
		return "", nil
	}
	return typedSubject(c, limit.Kind, c.Typed("subject"))
}

// subjectPath is the page of a team, a user or a key, and for a tag's value its usage.
func subjectPath(c *page.Context, kind domain.ScopeKind, name string) string {
	if kind.Dimension().IsTag() {
		return paths.WithQuery(c.Path("usage"), string(kind), name)
	}
	return c.Path(string(kind)+"s", name)
}
