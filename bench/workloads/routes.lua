-- Shortest paths on random graphs, reported as text. It compiles nothing at run time and uses no coroutine or pattern.
local seed = 1
local function pick(limit)
  seed = (seed * 16807) % 2147483647
  return seed % limit + 1
end

local function random_graph(size)
  local nodes = {}
  for i = 1, size do nodes[i] = { name = "n" .. i, x = pick(100) / 3, y = pick(100) / 3, links = {} } end
  for _, node in ipairs(nodes) do
    for _ = 1, 4 do
      local other = nodes[pick(size)]
      node.links[#node.links + 1] = { to = other, length = math.sqrt((node.x - other.x) ^ 2 + (node.y - other.y) ^ 2) }
    end
  end
  return nodes
end

local function distances(start)
  local best, queue = { [start.name] = 0 }, { start }
  while #queue > 0 do
    local node = table.remove(queue, 1)
    for _, link in ipairs(node.links) do
      local length = best[node.name] + link.length
      if length < (best[link.to.name] or math.huge) then
        best[link.to.name] = length
        queue[#queue + 1] = link.to
      end
    end
  end
  return best
end

local total = 0
for _ = 1, 200 do
  local lines = {}
  for name, length in pairs(distances(random_graph(40)[1])) do
    lines[#lines + 1] = string.format("%s %.1f", name, length)
  end
  table.sort(lines)
  total = total + #table.concat(lines, "\n")
end
print(total)
