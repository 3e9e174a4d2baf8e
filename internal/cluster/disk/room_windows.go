package disk

import (
	"errors"

	"golang.org/x/sys/windows"
)

func freeBytes(path string) (free int64, known bool) {
	var available uint64
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &available, nil, nil)
	}
	return int64(available), err == nil
}

func isFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}
