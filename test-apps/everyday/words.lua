-- Lua: pairs of words, and a sieve whose table grows by realloc.
local seen, list, previous = {}, {}, ""
for word in io.open("text.txt"):read("a"):gmatch("%a+") do
  local pair = previous .. " " .. word
  if not seen[pair] then list[#list + 1] = pair end
  seen[pair], previous = true, word
end
local prime, count, limit = {}, 0, 4000000
for n = 1, limit do prime[n] = n > 1 end
for n = 2, limit do
  if prime[n] then
    count = count + 1
    for multiple = n * n, limit, n do prime[multiple] = false end
  end
end
print(#list, #table.concat(list, "\n"), list[#list], count)
