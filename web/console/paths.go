package console

import (
	"net/url"
	"strings"
)

const operatorPath, mePath = "/operator", "/me"

// dotsMark follows the names "." and "..", which browsers would take out of a path however they were escaped.
// Any other name's comma is escaped.
const dotsMark = ","

func isDots(name string) bool { return name == "." || name == ".." }

// pathOf joins segments, any of which may be a name that a user chose.
func pathOf(base string, segments ...string) string {
	var path strings.Builder
	path.WriteString(base)
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
		if isDots(segment) {
			path.WriteString(dotsMark)
		}
	}
	return path.String()
}

func tenantPath(name string) string { return pathOf("/t", name) }

// path is an address under the visit's tenant: v.path("teams", name, "edit").
func (v *visit) path(segments ...string) string {
	return pathOf(tenantPath(v.tenant.Name), segments...)
}

// withQuery adds names and values, in turn, to a path.
func withQuery(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	return path + "?" + query.Encode()
}

// localPath returns next if it is a path on this site, and otherwise the fallback.
func localPath(next, fallback string) string {
	// Browsers read a backslash as a slash and drop tabs and line breaks, and Parse refuses those.
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return fallback
	}
	return next
}

func isAPI(path string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return first == "v1" || first == "admin"
}
