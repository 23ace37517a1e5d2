/* lua_driver N: compiles and runs a short Lua script N times. */
#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>
#include <stdlib.h>

static const char script[] =
    "local words, counts = {}, setmetatable({}, {__index = function() return 0 end})\n"
    "for word in ('the quick brown fox jumps over the lazy dog'):gmatch('%a+') do\n"
    "  counts[word] = counts[word] + 1\n"
    "  words[#words + 1] = string.format('%s:%d', word:upper(), counts[word])\n"
    "end\n"
    "table.sort(words, function(a, b) return #a < #b or #a == #b and a < b end)\n"
    "local ok, text = pcall(table.concat, words, ' ')\n"
    "total = (total or 0) + #text:gsub(':%d', '') + math.max(#words, ok and 1 or 0)\n";

int main(int argc, char **argv)
{
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    for (long left = atol(argv[1]); left > 0; left--)
        if (luaL_dostring(lua, script))
            return 1;
    return luaL_dostring(lua, "print(total)");
}
