package keyspace

import "github.com/park/park/internal/wire"

// A hotRecord is one that an Update writes again and again, such as a busy domain's.
// Only its first and last values reach buntdb.
type hotRecord struct {
	key, value string
	unsaved    bool
}

// PutOften is Put for a record that the next commands are likely to read and write too.
func (tx *Tx) PutOften(key string, record wire.Buf) {
	if key != tx.hot.key {
		tx.cool()
	}
	value := tx.Put(key, record)
	tx.hot.key, tx.hot.value = key, value
}

// store changes one record, in buntdb unless it is the hot one.
func (tx *Tx) store(key string, next slot) (was slot) {
	if key == tx.hot.key {
		if next.exists {
			was = slot{tx.hot.value, true}
			tx.hot.value, tx.hot.unsaved = next.value, true
			return was
		}
		tx.cool()
	}
	var err error
	if next.exists {
		was.value, was.exists, err = tx.bunt.Set(key, next.value, nil)
		must(err)
	} else {
		was.value, err = tx.bunt.Delete(key)
		was.exists = err == nil
	}
	return was
}

// cool leaves buntdb up to date.
func (tx *Tx) cool() {
	hot := tx.hot
	if tx.hot = (hotRecord{}); hot.unsaved {
		tx.store(hot.key, slot{hot.value, true})
	}
}
