package segment

import (
	"slices"

	"github.com/cofactor/cofactor/proto"
)

// listBlock is how many words of a sorted list share a block.
const listBlock = 128

// addList writes words, which are in order and which it overwrites.
func (w *fileWriter) addList(words []int64) *proto.SortedList {
	list := &proto.SortedList{FirstBlock: w.Blocks, Words: int64(len(words))}
	var firsts []int64
	var block []byte
	for part := range slices.Chunk(words, listBlock) {
		firsts = append(firsts, part[0])
		block = w.add(appendPacked(block, part))
	}
	w.add(appendPacked(block, firsts))
	return list
}

// A cursor searches a sorted list. It is quickest when searches ascend.
type cursor struct {
	file          *file
	list          *proto.SortedList
	firsts, words packed
	at            int // Which of the list's blocks is in words.
}

func newCursor(f *file, list *proto.SortedList) (*cursor, error) {
	c := &cursor{file: f, list: list, at: -1}
	block, err := f.block(int(list.FirstBlock) + int(list.Words+listBlock-1)/listBlock)
	if err == nil {
		c.firsts.read(block)
	}
	return c, err
}

// between appends the words from lo up to hi.
func (c *cursor) between(dst []int64, lo, hi int64) ([]int64, error) {
	at := c.at
	if at < 0 || c.firsts.at(at) >= lo || at+1 < c.firsts.n && c.firsts.at(at+1) < lo {
		at = max(0, c.firsts.search(lo)-1)
	}
	for ; at < c.firsts.n && c.firsts.at(at) < hi; at++ {
		if at != c.at {
			block, err := c.file.block(int(c.list.FirstBlock) + at)
			if err != nil {
				return nil, err
			}
			c.at = at
			c.words.read(block)
		}
		for i := c.words.search(lo); i < c.words.n && c.words.at(i) < hi; i++ {
			dst = append(dst, c.words.at(i))
		}
	}
	return dst, nil
}
