"""A rate that all processes share: a token bucket in Redis."""

from notifications.core.hints import try_redis

# Grants what is there above the reserve. With `overdraw` it grants all or nothing and may go into debt, so
# that a batch larger than the bucket still gets its turn.
_TAKE = """
local rate, wanted, reserve = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local clock = redis.call('TIME')
local now, capacity = clock[1] + clock[2] / 1e6, math.max(rate, 1 + reserve)
local state = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local earned = math.max(0, now - (state[2] or now)) * rate
local tokens = math.min(capacity, (tonumber(state[1]) or capacity) + earned)
local granted = math.max(0, math.min(wanted, math.floor(tokens - reserve)))
if ARGV[4] == '1' and granted > 0 then granted = wanted end
tokens = tokens - granted
redis.call('HSET', KEYS[1], 'tokens', tokens, 'at', string.format('%.6f', now))
redis.call('EXPIRE', KEYS[1], math.ceil((capacity - tokens) / rate) + 1)
return {granted, math.ceil(math.max(0, 1 + reserve - tokens) / rate * 1000)}
"""


def take(
    bucket: str, per_second: float, wanted: int, *, reserve: float = 0, overdraw: bool = False
) -> tuple[int, float] | None:
    """How many of `wanted` may go now, and the seconds until one more may. None if Redis is away."""
    answer = try_redis(
        lambda client: client.register_script(_TAKE)(
            [f"tidings:rate:{bucket}"], [per_second, wanted, reserve, int(overdraw)]
        )
    )
    return None if answer is None else (answer[0], answer[1] / 1000)
