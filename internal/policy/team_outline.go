package policy

import (
	"context"

	"github.com/weir/weir/internal/platform/ptr"
)

// A node keeps the outline of a tenant that has at least manyTeams. Others are quick to read.
const manyTeams = 50

// TeamOutline says what a tenant's teams are called and where they are placed. It is shared, and must not be changed.
type TeamOutline struct {
	// DisplayNames has the teams that have one.
	DisplayNames map[string]string
	// Under lists in order the teams directly under each, and for the empty name those at the top.
	Under map[string][]string
	Count int
}

// TeamOutline has every edit that has returned. It reads a large tenant's teams again only after an edit.
func (s *Store) TeamOutline(ctx context.Context, tenantID int64) (TeamOutline, error) {
	return s.outlines.get(ctx, s.queries, tenantID, func() (TeamOutline, bool, error) {
		rows, err := s.queries.TeamOutline(ctx, tenantID)
		outline := TeamOutline{DisplayNames: map[string]string{}, Under: map[string][]string{}, Count: len(rows)}
		for _, row := range rows {
			parent := ptr.Value(row.Parent)
			outline.Under[parent] = append(outline.Under[parent], row.Name)
			if row.DisplayName != "" {
				outline.DisplayNames[row.Name] = row.DisplayName
			}
		}
		return outline, outline.Count >= manyTeams, err
	})
}

// TeamDisplayNames is that part of the TeamOutline.
func (s *Store) TeamDisplayNames(ctx context.Context, tenantID int64) (map[string]string, error) {
	outline, err := s.TeamOutline(ctx, tenantID)
	return outline.DisplayNames, err
}
