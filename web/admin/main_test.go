package admin

import (
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
