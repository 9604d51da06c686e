package admin

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/web/middleware"
)

func (s *server) showCapacity(c echo.Context) error {
	if _, err := middleware.Query(c); err != nil {
		return err
	}
	report, err := s.Capacity.Report(c.Request().Context(), s.Policy)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, report)
}
