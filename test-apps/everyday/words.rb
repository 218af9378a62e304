# Ruby: an index of words, through JSON and zlib, and checked by a forked child.
require "json"
require "zlib"

words = File.read("text.txt").split
places = words.each_index.group_by { |place| words[place] }
packed = Zlib.deflate(JSON.generate(places.sort.to_h), 1)
Process.wait(fork { puts JSON.parse(Zlib.inflate(packed)) == places })
puts places.size, Zlib.crc32(packed), $?.exitstatus
