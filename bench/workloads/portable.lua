-- Compiling, tables, strings, closures, coroutines and garbage collection, in the dialect that Lua 5.1 to 5.4 share.
local compile = loadstring or load

local Account = {}
Account.__index = Account
Account.__lt = function(a, b) return a.balance < b.balance end
function Account.new(name) return setmetatable({ name = name, balance = 0, log = {} }, Account) end
function Account:post(amount)
  if amount == 0 then error("empty posting") end
  self.balance = self.balance + amount
  table.insert(self.log, self.name .. ":" .. amount)
end

local function amounts(seed)
  return coroutine.wrap(function()
    for i = 1, 12 do coroutine.yield((seed * i * 7919) % 41 - 20) end
  end)
end

local total = 0
for round = 1, 600 do
  local fee = compile(string.format([[
    local rates = { low = 1, high = %d, 2, 3, 5 }
    return function(amount)
      local due = 0
      for _, rate in ipairs(rates) do if amount > rate * 3 then due = due + rate end end
      if amount < 0 and due == 0 then return rates.low elseif due > 5 then return rates.high end
      return due
    end]], round % 7))()

  local accounts = {}
  for i = 1, 5 do accounts[i] = Account.new("acct" .. (round + i) % 50) end
  for amount in amounts(round) do
    local account = accounts[amount % 5 + 1]
    if pcall(account.post, account, amount) then total = total + fee(amount) end
  end
  table.sort(accounts)

  local sums = {}
  for _, account in ipairs(accounts) do
    for name, amount in table.concat(account.log, ";"):gmatch("(%w+):(%-?%d+)") do
      sums[name:upper()] = (sums[name:upper()] or 0) + tonumber(amount)
    end
  end
  for name, sum in pairs(sums) do total = total + #name:gsub("%d", "") + math.floor(math.abs(sum) / 2) end
end
print(total)
