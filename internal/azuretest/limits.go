package azuretest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

var (
	rowAddress  = regexp.MustCompile(`\(PartitionKey='(.*)',RowKey='(.*)'\)`)
	comparison  = regexp.MustCompile(` (eq|ne|lt|le|gt|ge) `)
	columnName  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,254}$`)
	messageText = regexp.MustCompile(`<MessageText>([A-Za-z0-9+/=]*)</MessageText>`)
)

// checkLimits returns which of Azure's documented limits a call breaks, if any.
func checkLimits(kind Kind, req *http.Request, body []byte) error {
	query := req.URL.Query()
	switch kind {
	case Transaction, Note:
		return checkTransaction(body)
	case Read:
		keys := rowAddress.FindStringSubmatch(req.URL.Path)
		if keys == nil {
			return fmt.Errorf("%q is not the address of a row", req.URL.Path)
		}
		return checkKeys(keys[1], keys[2])
	case Query, Poll:
		filter := query.Get("$filter")
		if top, _ := strconv.Atoi(query.Get("$top")); top > 1000 || len(comparison.FindAllString(filter, -1)) > 15 {
			return errors.New("a query has more than 1,000 rows a page or 15 comparisons")
		}
		if !strings.HasPrefix(filter, "PartitionKey eq ") || strings.Contains(filter, " or ") {
			return fmt.Errorf("the filter %q would scan the table or a whole partition", filter)
		}
	case Enqueue:
		if text := messageText.FindSubmatch(body); text == nil || len(text[1]) > 64<<10 {
			return errors.New("a message is not base64 of at most 64 KiB")
		}
	}
	return nil
}

func checkTransaction(body []byte) error {
	actions := bytes.Split(body, []byte("Content-Type: application/http\r\n\r\n"))[1:]
	if len(body) > 4<<20 || len(actions) > 100 || len(actions) == 0 {
		return fmt.Errorf("a transaction has %d actions in %d bytes", len(actions), len(body))
	}
	partitions, rows := map[string]bool{}, map[string]bool{}
	for _, action := range actions {
		partition, row, err := checkAction(action)
		if err != nil {
			return err
		}
		if rows[row] {
			return fmt.Errorf("a transaction names row %q twice", row)
		}
		partitions[partition], rows[row] = true, true
	}
	if len(partitions) > 1 {
		return errors.New("a transaction spans partition keys")
	}
	return nil
}

// checkAction checks one request of a transaction, and returns the keys of its row.
func checkAction(action []byte) (partition, row string, err error) {
	header, content, _ := bytes.Cut(action, []byte("\r\n\r\n"))
	if bytes.HasPrefix(content, []byte("{")) {
		var entity map[string]any
		if err := json.NewDecoder(bytes.NewReader(content)).Decode(&entity); err != nil {
			return "", "", err
		}
		partition, _ = entity["PartitionKey"].(string)
		row, _ = entity["RowKey"].(string)
		return partition, row, errors.Join(checkKeys(partition, row), checkEntity(entity))
	}
	line, _, _ := strings.Cut(string(header), "\r\n")
	line, err = url.PathUnescape(line)
	keys := rowAddress.FindStringSubmatch(line)
	if err != nil || keys == nil {
		return "", "", errors.New("an action names no row")
	}
	return keys[1], keys[2], checkKeys(keys[1], keys[2])
}

func checkKeys(keys ...string) error {
	for _, key := range keys {
		// An apostrophe is legal, but the SDK does not escape it in a transaction.
		if utf16Bytes(key) > 1024 || strings.ContainsAny(key, `/\#?'`) || strings.ContainsFunc(key, unicode.IsControl) {
			return fmt.Errorf("%q cannot be a key", key)
		}
	}
	return nil
}

func checkEntity(entity map[string]any) error {
	size := 4
	for name, value := range entity {
		text, _ := value.(string)
		if !columnName.MatchString(name) || utf16Bytes(text) > 64<<10 {
			return fmt.Errorf("column %q has a bad name, or more than 64 KiB", name)
		}
		size += 8 + utf16Bytes(name) + 4 + utf16Bytes(text)
	}
	if len(entity) > 252+2 || size > 1<<20 {
		return fmt.Errorf("a row has %d bytes in %d columns", size, len(entity))
	}
	return nil
}

func utf16Bytes(text string) (n int) {
	for _, r := range text {
		n += 2 * utf16.RuneLen(r)
	}
	return n
}
