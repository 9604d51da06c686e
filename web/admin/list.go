package admin

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/internal/paging"
	"github.com/weir/weir/web/middleware"
)

// list answers with the page that ?cursor= and ?limit= ask for.
func list[T any](c echo.Context, read func(context.Context, paging.Request) (paging.Page[T], error), filters ...string) error {
	query, err := middleware.Query(c, append([]string{"cursor", "limit"}, filters...)...)
	if err != nil {
		return err
	}
	size, err := pageSize(query)
	if err != nil {
		return err
	}
	page, err := read(c.Request().Context(), paging.Request{Cursor: query.Get("cursor"), Size: size})
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, page)
}

func (s *server) allAudit(c echo.Context) error { return list(c, s.Audit.All) }

func (s *server) tenantAudit(c echo.Context, t tenant) error {
	return list(c, func(ctx context.Context, request paging.Request) (paging.Page[audit.Entry], error) {
		return s.Audit.OfTenant(ctx, t.ID, request)
	})
}
