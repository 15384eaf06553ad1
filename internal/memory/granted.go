package memory

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	system "github.com/pbnjay/memory"
)

// Granted returns the bytes of memory that the machine or the container grants.
var Granted = sync.OnceValue(func() int64 {
	granted := system.TotalMemory()
	if limit, err := memlimit.FromCgroup(); err == nil {
		granted = min(granted, limit)
	}
	return int64(granted)
})
