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
args:
- - --requirepass
  - <WORD>
readable:
- dial tcp token-service:8443
- 'Get "http://auth/v1/session": connection refused'
- 'Missing required secret: STRIPE_KEY'
- deployed registry.example/auth:3f9c2ab
- synced to revision 9fceb02d0ae598e95dc970b74767f19372d61af8
readable_env:
  AUTH_SERVICE_ADDR: auth-service:8443
  GIT_SHA: 9fceb02d0ae598e95dc970b74767f19372d61af8
  AUTH_URL: https://auth.example.com/v1/token
