package console

import (
	"net/url"

	"github.com/weir/weir/internal/paging"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/views/ui"
)

const rowsPerPage = 25

// listPage reads the page of a collection that a query parameter points at, and makes a row of each item.
func listPage[T policy.Document, Row any](v *visit, all policy.Collection[T], path, param string, row func(T) Row) ([]Row, ui.Pager, error) {
	cursor := v.c.QueryParam(param)
	page, err := all.List(v.ctx, paging.Request{Cursor: cursor, Size: rowsPerPage})
	rows := make([]Row, len(page.Items))
	for i, item := range page.Items {
		rows[i] = row(item)
	}
	var pager ui.Pager
	if cursor != "" {
		pager.FirstURL = path
	}
	if page.Next != nil {
		pager.NextURL = path + "?" + url.Values{param: {*page.Next}}.Encode()
	}
	return rows, pager, err
}

// firstOf returns a collection's first item, or the zero one if it is empty.
func firstOf[T policy.Document](v *visit, all policy.Collection[T]) (first T, err error) {
	page, err := all.List(v.ctx, paging.Request{Size: 1})
	if len(page.Items) > 0 {
		first = page.Items[0]
	}
	return first, err
}

// counted is "1 user" or "2,000 users".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return ui.Count(n).Exact + " " + noun
}
