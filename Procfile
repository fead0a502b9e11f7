web: uvicorn config.asgi:application --host ${HOST:-0.0.0.0} --port ${PORT:-8000} --no-access-log --log-level warning --timeout-keep-alive 75 --ws-max-size 8192 --ws-per-message-deflate false
urgent: tidings worker transactional
worker: tidings worker engagement
bulk: tidings worker bulk
beat: celery --app config.celery --quiet beat --loglevel warning
