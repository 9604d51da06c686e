package upload_test

import (
	"testing"
	"time"
)

func TestTimeoutFailsAndRefundsOnce(t *testing.T) {
	s := newSite(t, `{"timeout_seconds": 1, "max_ratio": 1000000, "max_extracted_bytes": 100000000000}`, 10, 1e9)
	id := s.queue(gzipBomb(30_000))
	s.queue([]byte("kept"))
	s.work()
	s.outcome(id).Want(200, "status=failed", "reason=timeout")
	s.counted(1, 4)

	// As if its node had died between the refund and the end.
	s.exec("UPDATE uploads SET status = 'running', finished_at = NULL WHERE id = $1", id)
	s.sweepAfter(2 * time.Hour)
	s.get(id).Want(200, "status=failed", "reason=timeout")
	s.counted(1, 4)
	s.wantRows("entries WHERE kind = 'refund' AND reason = 'timeout'", 1)
}

func TestTaskOfALostNodeIsTakenOver(t *testing.T) {
	s := newSite(t, `{}`, 10, 1e6)
	once, always := s.queue([]byte("once")), s.queue([]byte("every time"))
	s.exec("UPDATE uploads SET status = 'running'")
	s.exec("UPDATE river_job SET attempt = CASE WHEN args->>'id' = $1 THEN 1 ELSE 3 END", once)
	s.work()
	s.outcome(once).Want(200, "status=accepted")
	s.outcome(always).Want(200, "status=failed", "reason=internal_error")
	s.counted(1, 4)
	s.wantRows("upload_chunks", 0)
}

func TestSweepEndsWhatWasLeftAndForgetsTheOld(t *testing.T) {
	s := newSite(t, `{}`, 10, 1e6)
	lost, unqueued := s.queue([]byte("lost")), s.queue([]byte("booked, never queued"))
	s.exec("UPDATE uploads SET status = 'receiving' WHERE id = $1", unqueued)
	s.sweepAfter(time.Minute)
	s.counted(2, 24)
	s.sweepAfter(20 * time.Minute)
	s.counted(1, 4)
	s.sweepAfter(time.Hour)
	s.get(lost).Want(200, "status=failed", "reason=internal_error")
	s.counted(0, 0)
	s.wantRows("upload_chunks", 0)
	s.sweepAfter(31 * 24 * time.Hour)
	s.wantRows("uploads", 0)
}
