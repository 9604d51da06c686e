package console

import (
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/money"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/pricing"
	"github.com/weir/weir/views"
	"github.com/weir/weir/views/ui"
)

const tenantForm, modelForm = "tenant", "model"

// formPath is where a page's form is sent, and where the page is shown with that form open.
func formPath(page, form string) string { return page + "/add/" + form }

func (s *console) showOperator(form string) func(*visit) error {
	return func(v *visit) error { return s.renderOperator(v, focus{id: form, values: v.c.QueryParams()}) }
}

func (s *console) renderOperator(v *visit, f focus) (err error) {
	page := views.Operator{Frame: v.frame("Tenants and models", operatorPath)}
	if page.Tenants, page.TenantPager, err = listPage(v, s.Policy.Tenants(), operatorPath, "tenants", tenantRow); err != nil {
		return err
	}
	if page.Models, page.ModelPager, err = listPage(v, s.Policy.Models(), operatorPath, "models", modelRow); err != nil {
		return err
	}
	if f.id == "" && len(page.Tenants) == 0 {
		f.id = tenantForm
	}
	page.TenantForm = f.form(tenantForm, formPath(operatorPath, tenantForm), "name", "time_zone")
	page.ModelForm = f.form(modelForm, formPath(operatorPath, modelForm), "name", "input", "output")
	return f.logged(v.render(f.status(), views.OperatorPage(page)))
}

func tenantRow(t policy.Tenant) views.TenantRow {
	return views.TenantRow{Name: t.Name, DisplayName: t.DisplayName, TimeZone: t.TimeZone, Disabled: t.Disabled, URL: tenantPath(t.Name)}
}

func modelRow(m policy.Model) views.ModelRow {
	return views.ModelRow{Name: m.Name, Input: dollars(m.Prices.Input), Output: dollars(m.Prices.Output)}
}

// dollars shows in full an amount that policy has checked. An absent price is zero.
func dollars(stored money.Decimal) ui.Value {
	amount, _ := money.Parse(string(stored))
	return ui.Money(amount).Exactly()
}

func (s *console) addTenant(v *visit) error {
	tenant, err := s.Policy.Tenants().Create(v.ctx, v.typed("name"), policy.Tenant{TimeZone: v.typed("time_zone")})
	if err != nil {
		return s.renderOperator(v, v.rejected(tenantForm, err))
	}
	return v.done(tenantPath(tenant.Name), "Made the tenant "+tenant.Name+".")
}

func (s *console) addModel(v *visit) error {
	input, inputErr := readDollars("input", v.typed("input"), priceAmount)
	output, outputErr := readDollars("output", v.typed("output"), priceAmount)
	if fault.First(inputErr, outputErr) != nil {
		return s.renderOperator(v, v.rejected(modelForm, inputErr, outputErr))
	}
	prices := &pricing.Prices{TokenPrices: pricing.TokenPrices{Input: input, Output: output}}
	model, err := s.Policy.Models().Create(v.ctx, v.typed("name"), policy.Model{Prices: prices})
	if err != nil {
		return s.renderOperator(v, v.rejected(modelForm, err))
	}
	return v.done(localPath(v.typed("next"), operatorPath),
		"Added "+model.Name+" at "+dollars(input).Exact+" per million input tokens and "+dollars(output).Exact+" per million output tokens.")
}

func (s *console) operatorRoutes() []route {
	return []route{
		{get, "/operator", operators, s.showOperator("")},
		{get, "/operator/add/tenant", operators, s.showOperator(tenantForm)},
		{post, "/operator/add/tenant", operators, s.addTenant},
		{get, "/operator/add/model", operators, s.showOperator(modelForm)},
		{post, "/operator/add/model", operators, s.addModel},
	}
}
