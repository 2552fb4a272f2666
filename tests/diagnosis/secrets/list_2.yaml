# Ways in which programs print secrets and files hold them, and harmless text that resembles them. Model-written.
logs:
- 'DEBUG settings loaded: {''ENGINE'': ''django.db.backends.postgresql'', ''USER'': ''shop'', ''PASSWORD'': ''<WORD>'', ''HOST'': ''db.example.com''}'
- 'config: {Addr:cache.test:6379 Username:default Password:<PLAIN> DB:0 PoolSize:10}'
- '&amqp.PlainAuth{Username:"worker", Password:"<WORD>"}'
- 'DEBUG ledger::db: PgConnectOptions { host: "pg.test", port: 5432, username: "ledger", password: Some("<WORD>"), database: Some("ledger") }'
- INFO  c.e.mail.Startup - MailSettings[host=smtp.example.com, user=notify, password=<PLAIN>, tls=true]
- '#<Sequel::Database @opts={:adapter=>"postgres", :user=>"app", :password=>"<WORD>", :host=>"pg.test"}>'
- "Array\n(\n    [host] => mysql.test\n    [user] => blog\n    [password] => <WORD>\n)"
- 'PHP Fatal error: Uncaught PDOException: SQLSTATE[HY000] [2002] Connection refused

  Stack trace:

  #0 /var/www/db.php(12): PDO->__construct(''mysql:host=db.t...'', ''shop'', ''<WORD>'')

  #1 {main}'
- "AxiosError: Request failed with status code 401\n  config: {\n    auth: { username: 'sync', password: '<WORD>' },\n    method: 'get'\n  }"
- "Traceback (most recent call last):\n  File \"/app/sync.py\", line 21, in <module>\n    r = requests.get(url, auth=(\"sync\", \"<WORD>\"))\nrequests.exceptions.ConnectTimeout"
- '> GET /v1/orders HTTP/1.1

  > Host: api.example.com

  > Authorization: Basic <BASE64>

  > Accept: */*'
- 'send: b''POST /ingest HTTP/1.1\r\nHost: ingest.test\r\nX-Api-Key: <HEX>\r\nContent-Length: 212\r\n\r\n'''
- 'request headers: map[Accept:[application/json] X-Auth-Token:[<LOWER>] User-Agent:[Go-http-client/1.1]]'
- '< Set-Cookie: JSESSIONID=<HEX>; Path=/; Secure; HttpOnly'
- scope headers=[(b'host', b'api.test'), (b'authorization', b'Bearer <LOWER>'), (b'accept', b'*/*')]
- 10.2.4.17 - - [12/Mar/2025:09:14:02 +0000] "GET /export?format=csv&access_token=<LOWER>&page=2 HTTP/1.1" 200 5120
- 'sqlalchemy.exc.ArgumentError: Could not parse URL from string ''postgresql+asyncpg://orders:<PLAIN>@pg.test:5432/orders'''
- Error 111 connecting to redis://:<WORD>@cache.test:6379/1. Connection refused.
- failed to open dsn billing:<WORD>@tcp(mysql.test:3306)/billing?parseTime=true
- No suitable driver found for jdbc:sqlserver://sql.test:1433;databaseName=erp;user=erp;password=<WORD>;encrypt=true
- Cannot create pool for jdbc:oracle:thin:claims/<WORD>@ora.test:1521/CLAIMS
- 'conninfo: host=pg-0.test port=5432 user=replicator password=<PLAIN> sslmode=require'
- 'fatal: unable to access ''https://oauth2:<LOWER>@git.example.com/platform/charts.git/'': Could not resolve host'
- GET https://blob.example.com/dumps/db.gz?sv=2022-11-02&sp=r&se=2025-04-01&sig=<BASE64> returned 403
- + mysqldump -h mysql.test -u backup -p<WORD> --single-transaction shop
- + PGPASSWORD=<PLAIN> psql -h pg.test -U app -c 'select 1'
- + curl -fsS -u deploy:<WORD> https://repo.example.com/releases/app.jar -o app.jar
- + redis-cli -h cache.test -a <WORD> ping
- '+ echo <LOWER>

  + docker login registry.example.com -u ci --password-stdin'
- + sshpass -p <WORD> sftp batch@files.example.com
- + kubectl create secret generic db --from-literal=username=app --from-literal=password=<PLAIN>
- + keytool -importcert -noprompt -keystore /tmp/trust.jks -storepass <WORD> -file ca.crt
- + aws configure set aws_secret_access_key <BASE64>
- + rabbitmqctl add_user worker <WORD>
- + vault login <LOWER>
- '2025-03-12 09:20:11 UTC [88] STATEMENT:  ALTER ROLE reporting WITH LOGIN PASSWORD ''<PLAIN>'';'
- "41 Query\tCREATE USER 'exporter'@'%' IDENTIFIED BY '<WORD>'"
- 'DEBUG SQL: UPDATE integrations SET api_key = ''<HEX>'' WHERE id = 14'
- '{"level":"debug","msg":"upstream call","body":"{\"client_id\":\"portal\",\"client_secret\":\"<LOWER>\"}"}'
- '{"level":"info","msg":"pod spec","env":[{"name":"DB_PASSWORD","value":"<WORD>"},{"name":"DB_PORT","value":"5432"}]}'
- 'token response: {"token_type":"Bearer","expires_in":300,"refresh_token":"<BASE64>"}'
- POST /oauth/token body=grant_type=password&username=svc-report&password=<WORD>&scope=read
- 'Outbound SOAP: <wsse:UsernameToken><wsse:Username>edi</wsse:Username><wsse:Password Type="PasswordText"><WORD></wsse:Password></wsse:UsernameToken>'
- 'Using generated security password: <HEX>'
- '[Note] [Entrypoint]: GENERATED ROOT PASSWORD: <BASE64>'
- 'Jenkins initial setup is required.

  Please use the following password to proceed to installation:


  <HEX>

  '
- 1741771211.104 [0 10.2.4.9:51234] "AUTH" "default" "<WORD>"
- 'Picked up JAVA_TOOL_OPTIONS: -Xmx512m -Djavax.net.ssl.keyStorePassword=<WORD>'
- '[error] GenServer terminating. State: %{hostname: "pg.test", username: "chat", password: "<PLAIN>", pool_size: 10}'
- 'subprocess.CalledProcessError: Command ''[''mongodump'', ''--username'', ''backup'', ''--password'', ''<WORD>'']'' returned non-zero exit status 1.'
- 'loaded key:

  -----BEGIN PRIVATE KEY-----

  <BASE64>

  -----END PRIVATE KEY-----'
- WARN rejected API key <LOWER> for tenant blue
- Namespace(host='mq.test', port=1883, user='sensor', passwd='<PLAIN>', verbose=True)
- '| smtp_host     | smtp.example.com |

  | smtp_password | <WORD> |'
- 'Hashtable: {"Server":"sql.test","ConnectionString":"Server=sql.test;Uid=crm;Pwd=<WORD>;"}'
files:
  application.properties: 'spring.datasource.url=jdbc:postgresql://pg.test:5432/orders

    spring.datasource.username=orders

    spring.datasource.password=<PLAIN>

    '
  redis.conf: 'port 6379

    maxmemory 256mb

    requirepass <PLAIN>

    '
  .pgpass: 'pg.test:5432:orders:app:<WORD>

    '
  .netrc: "machine repo.example.com\n  login ci\n  password <PLAIN>\n"
  .npmrc: 'registry=https://npm.example.com/

    //npm.example.com/:_authToken=<LOWER>

    '
  config.json: '{"auths": {"registry.example.com": {"auth": "<BASE64>"}}}

    '
  settings.xml: "<settings><servers><server>\n  <id>releases</id>\n  <username>ci</username>\n  <password><WORD></password>\n</server></servers></settings>\n"
  wp-config.php: '<?php

    define( ''DB_USER'', ''blog'' );

    define( ''DB_PASSWORD'', ''<WORD>'' );

    define( ''DB_HOST'', ''mysql.test'' );

    '
  nginx.conf: "location /api/ {\n    proxy_pass http://backend.test:8080;\n    proxy_set_header X-Api-Key \"<HEX>\";\n}\n"
  userlist.txt: '"orders" "<WORD>"

    '
  haproxy.cfg: "listen stats\n    bind :8404\n    stats enable\n    stats auth admin:<WORD>\n"
  prometheus.yml: "scrape_configs:\n  - job_name: gateway\n    authorization:\n      type: Bearer\n      credentials: <LOWER>\n    static_configs:\n      - targets: [\"gateway.test:9100\"]\n"
  kafka_server_jaas.conf: "KafkaServer {\n  org.apache.kafka.common.security.plain.PlainLoginModule required\n  user_orders=\"<WORD>\";\n};\n"
  grafana.ini: '[security]

    admin_user = admin

    secret_key = <LOWER>

    cookie_secure = true

    '
  fluent-bit.conf: "[OUTPUT]\n    Name        es\n    Host        es.test\n    HTTP_User   shipper\n    HTTP_Passwd <WORD>\n"
  core-site.xml: "<property>\n  <name>fs.s3a.secret.key</name>\n  <value><BASE64></value>\n</property>\n"
  settings.py: 'DEBUG = False

    SECRET_KEY = os.environ.get("SECRET_KEY", "<LOWER>")

    ALLOWED_HOSTS = ["shop.example.com"]

    '
  init.js: "db.createUser({\n  user: \"catalog\",\n  pwd: \"<WORD>\",\n  roles: [\"readWrite\"]\n});\n"
  values.yaml: "replicaCount: 2\nextraEnv:\n  - name: SMTP_PASSWORD\n    value: <PLAIN>\n  - name: SMTP_PORT\n    value: \"587\"\n"
  wg0.conf: '[Interface]

    Address = 10.8.0.2/24

    PrivateKey = <BASE64>

    '
env:
  PGPASSWORD: <PLAIN>
  DB_PASS: <WORD>
  DATABASE_URL: postgres://app:<WORD>@pg.test:5432/app?sslmode=require
  SECRET_KEY_BASE: <HEX>
  SENTRY_DSN: https://<HEX>@errors.example.com/12
  RABBITMQ_ERLANG_COOKIE: <LOWER>
  OTEL_EXPORTER_OTLP_HEADERS: api-key=<LOWER>,tenant=blue
  JAVA_OPTS: -Xms256m -Dspring.mail.password=<WORD> -Dfile.encoding=UTF-8
  NEO4J_AUTH: neo4j/<WORD>
  APP_KEY: base64:<BASE64>
  HTTPS_PROXY: http://egress:<PLAIN>@proxy.example.com:3128
  SPRING_APPLICATION_JSON: '{"ldap":{"url":"ldap://ldap.test","password":"<WORD>"}}'
  ConnectionStrings__Main: Server=sql.test;Database=crm;User Id=crm;Password=<WORD>;
  NEW_RELIC_LICENSE_KEY: <HEX>
  CHAT_WEBHOOK_URL: https://chat.example.com/hooks/<LOWER>
args:
- - redis-server
  - --appendonly
  - 'yes'
  - --requirepass
  - <PLAIN>
- - --provider=oidc
  - --client-id=portal
  - --cookie-secret=<BASE64>
  - --upstream=http://portal.test:8080
- - sh
  - -c
  - mysqladmin ping -h mysql.test -uroot -p<WORD>
- - java
  - -Ddb.password=<WORD>
  - -jar
  - /app/app.jar
- - curl
  - -sf
  - -H
  - 'Authorization: Bearer <LOWER>'
  - https://api.example.com/cron
- - celery
  - flower
  - --basic_auth=ops:<WORD>
  - --port=5555
- - mosquitto_sub
  - -h
  - mq.test
  - -u
  - sensor
  - -P
  - <WORD>
  - -t
  - plant/#
- - migrate
  - -path
  - /migrations
  - -database
  - postgres://migrate:<PLAIN>@pg.test/app
  - up
readable:
- 'FATAL:  password authentication failed for user "orders"'
- 'ERROR 1045 (28000): Access denied for user ''shop''@''10.2.4.17'' (using password: YES)'
- 'Error: secret "orders-db-credentials" not found'
- 'Error: couldn''t find key DB_PASSWORD in Secret shop/orders-db'
- 'MountVolume.SetUp failed for volume "kube-api-access-7xk2p" : failed to fetch token: serviceaccounts "orders" not found'
- 'Failed to pull image "registry.example.com/auth/token-service:2.14.1-rc3": not found'
- Pulled registry.example.com/shop/api@sha256:7b1f0c9e52d4a8366e0b91cf47a2d5e8830c6f1b9d24e7a05c3f8b6d1e94a270
- Deploying commit 4e9a1c7d03b8f2565ad0e7c19b34f86d2a5c0e71 to production
- level=error trace_id=8c21f6e09ab34d7591e0c4b7a6d2f358 span_id=5d1e9a70c3b2f846 msg="token expired"
- Back-off restarting failed container auth in pod auth-gateway-6d8f7c9b54-x2k9q_identity
- 'org.springframework.security.authentication.BadCredentialsException: Bad credentials'
- 'dial tcp auth.example.com:8443: connect: connection refused'
- connecting to token-service.test:9090 (attempt 3/5)
- NOAUTH Authentication required.
- WRONGPASS invalid username-password pair or user is disabled.
- 'KeyError: ''SECRET_KEY'''
- 'SyntaxError: Unexpected token ''<'' in JSON at position 0'
- 'ERROR:  duplicate key value violates unique constraint "sessions_pkey"'
- 'DETAIL:  Key (order_id)=(48213) already exists.'
- 'usage: prompt_tokens=1832 completion_tokens=211 max_tokens=4096'
- 'failed to refresh token: context deadline exceeded'
- reading password from /run/secrets/db-password
- 'WWW-Authenticate: Bearer realm="api", error="invalid_token"'
- Authorization header missing on GET /v1/orders
- 'session timeout: 30000ms, negotiated with zk-1.test:2181'
- 'tls: private key does not match public key'
- '{"level":"info","token_type":"Bearer","expires_in":3600,"scope":"orders.read"}'
- '{"msg":"certificate renewed","secretName":"shop-example-com-tls","namespace":"shop"}'
- POST /api/v2/password/reset 429 12ms
- '0/6 nodes are available: 3 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }'
- Permission denied (publickey,password).
- password_encryption = scram-sha-256
- + mkdir -p /var/run/secrets/app
- + psql -h pg.test -p 5432 -U orders -d orders
- + docker run -u 1000:1000 -p 8080:80 registry.example.com/web:1.27
- 'auth: enabled=true provider=oidc issuer=https://login.example.com/realms/shop'
- request_id=3f6b2a90-7c1e-4d58-b0a3-92e5d7c41f68 status=401 path=/session
- rotating signing key, next rotation in 24h0m0s
- 'secrets is forbidden: User "system:serviceaccount:shop:default" cannot list resource "secrets"'
- 'Warning: Using a password on the command line interface can be insecure.'
- ssl.keystore.location = /etc/kafka/secrets/broker.keystore.jks
- key.serializer = class org.apache.kafka.common.serialization.StringSerializer
- API key is missing or empty
- Basic authentication is disabled for this endpoint
- git clone ssh://git@git.example.com:2222/platform/secrets-operator.git
- containerd://b47e2d90c1a5f8360d9e4b72a1c6f05e83d7b9a24c0e61f5d8a3b7c92e4f1065 exited with code 137
- 'Tests: auth_flow PASS, token_refresh FAIL, session_expiry PASS'
- token bucket exhausted for tenant blue, retry after 250ms
- password must be at least 12 characters
- PWD=/srv/app
- 'loaded credentials provider: WebIdentityTokenFileCredentialsProvider'
- GET https://storage.example.com/list?prefix=keys/&max-keys=1000 200
readable_env:
  DB_PASSWORD_FILE: /run/secrets/db-password
  TOKEN_TTL_SECONDS: '3600'
  AUTH_URL: https://login.example.com/oauth2/authorize
  SECRET_NAME: orders-db-credentials
  GIT_COMMIT: 4e9a1c7d03b8f2565ad0e7c19b34f86d2a5c0e71
  IMAGE: registry.example.com/auth/token-service:2.14.1
  SESSION_COOKIE_NAME: shop_session
  PASSWORD_MIN_LENGTH: '12'
  KEYCLOAK_REALM: customers
  CACHE_KEY_PREFIX: 'orders:v3:'
  AUTH_SERVICE_PORT: tcp://10.96.14.7:8080
  MAX_TOKENS: '4096'
  GOOGLE_APPLICATION_CREDENTIALS: /var/secrets/google/key.json
  DATABASE_URL: postgres://orders@pg.test:5432/orders
  ALLOW_EMPTY_PASSWORD: 'no'
  JWT_ALGORITHM: RS256
  PARTITION_KEY: customer_id
  POSTGRES_HOST_AUTH_METHOD: scram-sha-256
  API_KEY_HEADER: X-Api-Key
  PROXY_BYPASS: metrics.test,cache.test
