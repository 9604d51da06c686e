package files

import (
	"context"
	"io"
	"net/http"

	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/ptr"
	"github.com/weir/weir/internal/wire"
)

// This file follows one upload in the order that it runs: spool, check, hold, send, and book.

// Upload is a file on its way in, within a form.
type Upload struct {
	Key       engine.APIKey
	Admission engine.Admission
	Protocol  wire.Protocol
	// Provider is the one that the caller has chosen, if any.
	Provider string
	Header   http.Header
	Query    string

	// Body must end after MaxFormBytes. Length is negative if it is not known ahead.
	Body   io.Reader
	Length int64
	// TakeDisk makes room for so many more bytes on disk, or fails.
	TakeDisk func(bytes int64) error
}

// Upload has a provider keep a file. An error is still to be told to the caller, unless Refuse returned it.
func (s *Service) Upload(ctx context.Context, upload *Upload, client gateway.BulkClient) error {
	intake, err := s.Gateway.Engine.NewUpload(upload.Key, upload.Admission.Who)
	if err != nil {
		return err
	}
	defer intake.Close()

	// A cap that the tier leaves out does not apply here, since its default would refuse what providers take.
	maxBytes := ptr.ValueOr(intake.TierCaps.MaxFileBytes, MaxBytes)
	if upload.Length > maxBytes+MaxFormBytes-MaxBytes {
		return tooLarge(maxBytes)
	}
	destinations, err := intake.Destinations(ctx, upload.Protocol, upload.Provider)
	if err != nil {
		return err
	}

	form, err := readForm(upload, maxBytes)
	if err != nil {
		return err
	}
	defer form.close()
	if _, err := io.Copy(io.Discard, upload.Body); err != nil {
		return explain(err)
	}

	if form.fields["purpose"] == domain.BatchPurpose && upload.Protocol.Name() == domain.OpenAI {
		if destinations[0], err = s.checkBatch(ctx, upload, form, destinations[0], client); err != nil {
			return err
		}
		destinations = destinations[:1]
	}

	if err := intake.Admit(ctx, form.content.Size()); err != nil {
		return err
	}
	if intake.Decision.Refusal != nil {
		return client.Refuse(intake.Decision)
	}
	client.Admit(intake.Decision, nil)
	if err := s.Inspect(ctx, form.file(), intake.TierCaps); err != nil {
		return err
	}

	size, err := measure(ctx, form, client)
	if err != nil {
		return err
	}

	// The provider may keep the file of a caller who has left, and it must then be counted and listed.
	ctx = context.WithoutCancel(ctx)
	return s.send(ctx, &admitted{Upload: upload, intake: intake, form: form, size: size}, destinations, client)
}

// measure finds what the file will add to a call that names it.
func measure(ctx context.Context, form *form, client gateway.BulkClient) (size wire.FileSize, _ error) {
	if form.fields["purpose"] == domain.BatchPurpose {
		return size, nil
	}
	endTurn, err := client.Turn(ctx)
	if err != nil {
		return size, err
	}
	defer endTurn()
	return wire.MeasureFile(form.file()), nil
}

// checkBatch returns where a batch's file must go. best is where any other file would.
func (s *Service) checkBatch(
	ctx context.Context, upload *Upload, form *form, best engine.Destination, client gateway.BulkClient,
) (engine.Destination, error) {
	file := BatchFile{Key: upload.Key, Admission: upload.Admission, Content: form.file(), Client: client}
	if upload.Provider != "" {
		file.To = best
	}
	return s.CheckBatch(ctx, &file)
}

// admitted is an upload whose quota is held.
type admitted struct {
	*Upload
	intake *engine.Upload
	form   *form
	size   wire.FileSize
}

// send goes on to the next destination only from a credential that is refused, so that a tenant's files stay together.
func (s *Service) send(
	ctx context.Context, upload *admitted, destinations []engine.Destination, client gateway.Client,
) error {
	to, others := destinations[0], destinations[1:]
	reply, err := s.Gateway.Send(ctx, to, &gateway.StorageRequest{
		Protocol: upload.Protocol, Method: http.MethodPost, Path: wire.FilesPath, Query: upload.Query,
		Header: upload.Header, Body: upload.form.body(),
	})
	if err != nil {
		return err
	}
	defer reply.Close()
	body, err := reply.ReadAll()
	if err != nil {
		return err
	}

	if reply.RefusesCredential(body) && len(others) > 0 {
		return s.send(ctx, upload, others, client)
	}
	if reply.IsSuccess() {
		if err := s.book(ctx, upload, to, reply.Redact(body)); err != nil {
			return err
		}
	}
	// A file that the provider has refused is given back before the caller can send another.
	upload.intake.Close()
	return reply.PassWhole(client, body)
}

// book records whose the file is that a provider has described, and counts it. A file without an owner would be open
// to every tenant, so the caller is then not told its id.
func (s *Service) book(ctx context.Context, upload *admitted, to engine.Destination, description []byte) error {
	g, intake := s.Gateway, upload.intake
	item := g.Stored.NewItem(domain.StoredFile, "", intake.TenantID, intake.Caller)
	item.Protocol, item.Provider, item.Credential = upload.Protocol.Name(), to.Provider.Name, to.Credential.Name
	item.TextTokens, item.MediaTokens = upload.size.Text, upload.size.Media
	if !describe(&item, description) {
		return errs.New(errs.ProviderError, "The provider's answer does not describe a file.")
	}
	if err := g.Stored.Claim([]counters.StoredItem{item}); err != nil {
		return books.Unavailable(err)
	}

	if err := intake.Book(); err != nil {
		g.Log.WarnContext(ctx, "an uploaded file was not counted", "tenant_id", intake.TenantID, "error", err)
	}
	return nil
}
