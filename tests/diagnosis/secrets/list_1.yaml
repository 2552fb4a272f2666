# Ways in which programs print secrets and files hold them, and harmless text that resembles them. Model-written.
logs:
- FATAL cannot connect to jdbc:oracle:thin:billing/<WORD>@db.example.com:1521/prod
- 'fatal: unable to access ''https://<HEX>@git.example.com/a/b.git/'''
- 'Authorization: ApiKey <LOWER>'
- 'Cookie: theme=dark; sessionid=<LOWER>'
- '{"headers":{"X-Api-Key":["<HEX>"]}}'
- 'params {''password'': b''<WORD>''}'
- '[password] => <WORD>'
- + docker login -u ci -p <WORD> registry.example.com
- CREATE USER 'a'@'%' IDENTIFIED BY '<WORD>'
- "\e[36mpassword\e[0m=<WORD>"
- db.password                    = <HEX>
- 'invalid token: e8fa095d-3f4c-48b1-ad50-<UUID>'
- client_secret=<PLAIN>.cat
- postgres://u:2024/<PLAIN>@db/x
- '{Name:DB_PASSWORD Value:<PLAIN>}'
- 'api_keys: ["first", "<PLAIN>"]'
- "password: |\n  first line\n  <PLAIN>\nuser: a"
- 'passwords:

  - first

  - <PLAIN>

  '
- 'Password for admin: <PLAIN>'
- '&quot;password&quot;:&quot;<PLAIN>&quot;'
files:
  redis.conf: 'port 6379

    requirepass <WORD>

    '
  pgpass: 'db:5432:shop:app:<WORD>

    '
  fluent-bit.conf: "[OUTPUT]\n    Name es\n    HTTP_Passwd <WORD>\n"
  context.xml: '<property name="password" value="<WORD>"/>

    '
  application.yml: "spring:\n  tokens:\n    - <HEX>\n"
env:
  DBPASS: <WORD>
  DB_CREDS: app/<WORD>
  OTEL_EXPORTER_OTLP_HEADERS: x-honeycomb-team=<HEX>
  API_KEY_PROD: e8fa095d-3f4c-48b1-ad50-<UUID>
  JWT_SECRET_CURRENT: my-<PLAIN>-key
  SESSION_SECRET: <PLAIN>.cat
args:
- - --requirepass
  - <WORD>
readable:
- dial tcp token-service:8443
- 'Get "http://auth/v1/session": connection refused'
- 'Missing required secret: STRIPE_KEY'
- deployed registry.example/auth:3f9c2ab
- synced to revision 9fceb02d0ae598e95dc970b74767f19372d61af8
- Failed to pull image "redis-auth:7-alpine"
- GET http://web:8080/users/@me 200
readable_env:
  AUTH_SERVICE_ADDR: auth-service:8443
  GIT_SHA: 9fceb02d0ae598e95dc970b74767f19372d61af8
  AUTH_URL: https://auth.example.com/v1/token
