# Ways in which programs print secrets and files hold them, and harmless text that resembles them. Model-written.
logs:
- DatabaseConfig(host='db.example.com', port=5432, user='orders', password='<PLAIN>', sslmode='require')
- connecting with {Addr:redis.test:6379 Username:default Password:<PLAIN> DB:0 PoolSize:10}
- '&smtp.plainAuth{identity:"", username:"mailer", password:"<PLAIN>", host:"smtp.example.com"}'
- 'Settings { endpoint: "https://api.example.com", api_key: Some("<LOWER>"), retries: 3 }'
- '#<Broker::Config:0x000055d0c8a3b2f0 @host="mq.test", @user="worker", @pass="<PLAIN>">'
- '{:adapter=>"mysql2", :username=>"shop", :password=>"<PLAIN>", :pool=>5}'
- "Array\n(\n    [host] => db.test\n    [user] => cms\n    [password] => <PLAIN>\n)"
- "array(2) {\n  [\"username\"]=>\n  string(3) \"cms\"\n  [\"password\"]=>\n  string(12) \"<PLAIN>\"\n}"
- 'init failed: [{host,"mq.test"},{username,<<"worker">>},{password,<<"<PLAIN>">>}]'
- '{:dbtype "postgresql", :user "ledger", :password "<PLAIN>", :host "db.test"}'
- SmtpOptions { Host = smtp.example.com, Port = 587, Password = <WORD>, UseTls = True }
- (Password) (string) (len=12) "<PLAIN>",
- OrderedDict([('user', 'etl'), ('passwd', '<PLAIN>'), ('db', 'warehouse')])
- requests.get('https://api.example.com/v1/jobs', auth=('svc-report', '<WORD>'), timeout=5)
- headers=map[Accept:[application/json] X-Api-Key:[<LOWER>] User-Agent:[Go-http-client/2.0]]
- 'scope headers: [(b''host'', b''api.example.com''), (b''x-auth-token'', b''<HEX>'')]'
- 'send: b''GET /v2/ HTTP/1.1\r\nHost: registry.example.com\r\nProxy-Authorization: Basic <BASE64>\r\n\r\n'''
- "rawHeaders: [\n  'Host',\n  'api.example.com',\n  'X-Api-Key',\n  '<LOWER>'\n]"
- '< HTTP/1.1 302 Found

  < Set-Cookie: grafana_session=<HEX>; Path=/; HttpOnly; SameSite=Lax'
- '{"level":"debug","msg":"upstream call","body":"{\"client_id\":\"portal\",\"client_secret\":\"<PLAIN>\"}"}'
- dial failed for dsn orders:<PLAIN>@tcp(mysql.test:3306)/orders?parseTime=true
- Cannot open jdbc:oracle:thin:billing/<WORD>@//ora.example.com:1521/BILLING
- Driver={ODBC Driver 18 for SQL Server};Server=sql.test,1433;Uid=report;Pwd={<PLAIN>};Encrypt=yes
- Error 111 connecting to rediss://:<PLAIN>@cache.example.com:6380/2
- Endpoint=sb://bus.example.com/;SharedAccessKeyName=send;SharedAccessKey=<BASE64>;EntityPath=orders
- GET /login?next=%2Fsync%3Faccess_token%3D<LOWER>%26page%3D2 HTTP/1.1
- + mysqldump -h mysql.test -u backup -p<PLAIN> --single-transaction shop
- + redis-cli -h cache.test --no-auth-warning -a <PLAIN> ping
- + sshpass -p <PLAIN> scp dump.sql.gz backup@files.example.com:/srv/
- + curl -fsSu elastic:<PLAIN> https://search.test:9200/_cluster/health
- + mc alias set store https://s3.example.com uploader <WORD>
- + rabbitmqctl add_user worker <PLAIN>
- + keytool -importcert -noprompt -keystore /tmp/trust.jks -storepass <PLAIN> -file ca.crt
- + openssl pkcs12 -export -in tls.crt -inkey tls.key -out tls.p12 -passout pass:<PLAIN>
- + ldapsearch -x -H ldaps://ldap.example.com -D cn=reader,dc=example,dc=com -w <PLAIN> uid=svc
- + aws configure set aws_secret_access_key <BASE64>
- + smbclient //files.test/share -U 'scanner%<WORD>' -c ls
- 'STATEMENT:  ALTER ROLE replicator WITH LOGIN ENCRYPTED PASSWORD ''<PLAIN>'';'
- Query CREATE USER 'app'@'%' IDENTIFIED WITH caching_sha2_password BY '<PLAIN>'
- INSERT INTO smtp_accounts (login, password, port) VALUES ('mailer', '<WORD>', 587);
- 1718000000.123456 [0 10.2.3.4:51234] "AUTH" "default" "<PLAIN>"
- '+----------+--------------+

  | username | password     |

  +----------+--------------+

  | report   | <WORD>       |

  +----------+--------------+'
- 'Key                Value

  ---                -----

  lease_duration     1h

  password           <LOWER>

  username           v-k8s-readonly'
- '-[ RECORD 1 ]-----------

  name    | billing-sync

  api_key | <HEX>'
- <wsse:UsernameToken><wsse:Username>erp</wsse:Username><wsse:Password Type="PasswordText"><PLAIN></wsse:Password></wsse:UsernameToken>
- 'Content-Disposition: form-data; name="password"


  <PLAIN>

  ------boundary--'
- 'An admin user has been created.

  Please use the following password to proceed to installation:


  <HEX>'
- '[Note] [Entrypoint]: GENERATED ROOT PASSWORD: <BASE64>'
- applying env [{"name":"DB_HOST","value":"db.test"},{"name":"DB_PASSWORD","value":"<PLAIN>"}]
- '*cmd* ''USER feeds''

  *resp* ''331 Please specify the password.''

  *put* ''PASS <PLAIN>\r\n'''
files:
  .pgpass: 'db.example.com:5432:orders:app:<PLAIN>

    '
  .netrc: 'machine git.example.com login deploy password <PLAIN>

    '
  .npmrc: 'registry=https://npm.example.com/

    //npm.example.com/:_authToken=<LOWER>

    '
  userlist.txt: '"pgbouncer" "<PLAIN>"

    '
  redis.conf: 'port 6379

    masterauth <PLAIN>

    maxmemory 512mb

    '
  sentinel.conf: 'sentinel monitor main redis.test 6379 2

    sentinel auth-pass main <PLAIN>

    '
  users.acl: 'user worker on ><PLAIN> ~jobs:* +@all

    '
  haproxy.cfg: "listen stats\n  bind :8404\n  stats auth admin:<PLAIN>\n"
  nginx.conf: "location /api/ {\n  proxy_set_header X-Api-Key <LOWER>;\n  proxy_pass http://api.test:8080;\n}\n"
  kafka_server_jaas.conf: "KafkaServer {\n  org.apache.kafka.common.security.plain.PlainLoginModule required\n  user_producer=\"<PLAIN>\";\n};\n"
  wp-config.php: '<?php

    define( ''DB_USER'', ''blog'' );

    define( ''DB_PASSWORD'', ''<PLAIN>'' );

    '
  hibernate.cfg.xml: "<session-factory>\n  <property name=\"hibernate.connection.username\">ledger</property>\n  <property name=\"hibernate.connection.password\"><PLAIN></property>\n</session-factory>\n"
  NuGet.Config: "<packageSourceCredentials><internal>\n  <add key=\"Username\" value=\"build\" />\n  <add key=\"ClearTextPassword\" value=\"<PLAIN>\" />\n</internal></packageSourceCredentials>\n"
  fluent-bit.conf: "[OUTPUT]\n    Name        es\n    Host        search.test\n    HTTP_User   shipper\n    HTTP_Passwd <PLAIN>\n"
  sasl_passwd: '[smtp.example.com]:587 relay:<PLAIN>

    '
  keepalived.conf: "authentication {\n  auth_type PASS\n  auth_pass <PLAIN>\n}\n"
  slapd.conf: 'rootdn "cn=admin,dc=example,dc=com"

    rootpw <PLAIN>

    '
  ipsec.secrets: 'left.example.com right.example.com : PSK "<PLAIN>"

    '
  snmpd.conf: 'agentAddress udp:161

    rocommunity <PLAIN> 10.0.0.0/8

    '
  config.json: '{"auths": {"registry.example.com": {"auth": "<BASE64>"}}}

    '
  prometheus.yml: "remote_write:\n  - url: https://metrics.example.com/push\n    authorization:\n      type: Bearer\n      credentials: <PLAIN>\n"
  values.yaml: "database:\n  host: db.test\n  password: >-\n    <PLAIN>\n"
  consul.hcl: 'datacenter = "dc1"

    encrypt = "<BASE64>"

    '
  wg0.conf: '[Peer]

    Endpoint = vpn.example.com:51820

    PresharedKey = <BASE64>

    '
  grafana.ini: '[security]

    admin_user = admin

    admin_password = """<PLAIN>"""

    '
env:
  SSHPASS: <PLAIN>
  MYSQL_PWD: <PLAIN>
  REDISCLI_AUTH: <PLAIN>
  NEO4J_AUTH: neo4j/<PLAIN>
  RABBITMQ_ERLANG_COOKIE: <LOWER>
  APP_KEY: base64:<BASE64>
  BORG_PASSPHRASE: <PLAIN>
  AIRFLOW__CORE__FERNET_KEY: <BASE64>
  SENTRY_DSN: https://<HEX>@errors.example.com/12
  OTEL_EXPORTER_OTLP_HEADERS: x-tenant=shop,api-key=<LOWER>
  JAVA_TOOL_OPTIONS: -Xmx1g -Djavax.net.ssl.keyStorePassword=<PLAIN> -Duser.timezone=UTC
  ConnectionStrings__Cache: cache.test:6380,password=<PLAIN>,ssl=True
  SPRING_APPLICATION_JSON: '{"spring":{"mail":{"host":"smtp.example.com","password":"<PLAIN>"}}}'
  https_proxy: http://egress:<WORD>@proxy.example.com:3128
  ALERT_WEBHOOK_URL: https://chat.example.com/hooks/<LOWER>
args:
- - redis-server
  - --appendonly
  - 'yes'
  - --requirepass
  - <PLAIN>
- - oauth2-proxy
  - --provider=oidc
  - --cookie-secret
  - <BASE64>
  - --upstream=http://app.test:8080
- - mongosh
  - --host
  - mongo.test
  - -u
  - root
  - -p
  - <PLAIN>
  - --eval
  - db.stats()
- - /opt/mssql-tools/bin/sqlcmd
  - -S
  - sql.test
  - -U
  - sa
  - -P
  - <WORD>
  - -Q
  - SELECT 1
- - mosquitto_sub
  - -h
  - mqtt.test
  - -u
  - sensor
  - -P
  - <PLAIN>
  - -t
  - plant/#
- - celery
  - flower
  - --port=5555
  - --basic-auth=ops:<PLAIN>
- - sh
  - -c
  - PGPASSWORD=<PLAIN> pg_dump -h db.test -U backup orders > /backup/orders.sql
- - etcdctl
  - --endpoints=https://etcd.test:2379
  - --user
  - root:<PLAIN>
  - endpoint
  - health
- - nats-server
  - --port
  - '4222'
  - --auth
  - <LOWER>
- - java
  - -jar
  - agent.jar
  - -url
  - https://ci.example.com
  - -secret
  - <HEX>
  - -name
  - builder-1
readable:
- 'FATAL:  password authentication failed for user "orders"'
- 'ERROR 1045 (28000): Access denied for user ''app''@''10.2.3.4'' (using password: YES)'
- 'psql: error: fe_sendauth: no password supplied'
- WRONGPASS invalid username-password pair or user is disabled.
- ERR AUTH <password> called without any password configured for the default user
- 'MountVolume.SetUp failed for volume "tls" : secret "payments-tls-v2" not found'
- 'Error: couldn''t find key DB_PASSWORD in Secret shop/orders-db'
- 'MountVolume.SetUp failed for volume "kube-api-access-x7k2p" : failed to fetch token: serviceaccounts "worker" not found'
- Unable to retrieve some image pull secrets (regcred); attempting to pull the image may not succeed.
- 'secrets "db-creds" is forbidden: User "system:serviceaccount:shop:orders" cannot get resource "secrets"'
- 'failed to sync secret cache: timed out waiting for the condition'
- Successfully pulled image "registry.example.com/auth/token-service:2.14.1-9f3c2ab" in 1.82s
- Pulling image "registry.example.com:5000/vault-secret:v1.4.0"
- 'Image ID: registry.example.com/api@sha256:7d865e959b2466918c9863afca942d0fb89d7c9ac0c99bafc3749504ded97730'
- Successfully assigned auth/password-reset-7c9d8f6b54-q2xvn to node-pool-b-3
- 'Created pod: rotate-secret-28716540-k8w4z'
- starting auth-gateway commit=3f786850e387550fdab836ed7e6dc881de23001b
- msg="token refresh failed" trace_id=4bf92f3577b34da6a3ce929d0e0e4736 span_id=00f067aa0ba902b7
- 'traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01'
- 'dial tcp auth-token:8443: connect: connection refused'
- upstream session.example.com:6379 timed out after 5000ms
- 'org.springframework.security.authentication.BadCredentialsException: Bad credentials'
- at com.example.auth.PasswordEncoder.matches(PasswordEncoder.java:118)
- 'TokenExpiredError: jwt expired'
- 'KeyError: ''SECRET_KEY'''
- 'SyntaxError: Unexpected token < in JSON at position 0'
- 'oauth2: cannot fetch token: 401 Unauthorized'
- 'error validating token: signature is invalid'
- 'WWW-Authenticate: Bearer realm="https://auth.example.com/token",service="registry.example.com"'
- Basic authentication is disabled; Bearer token required
- Authorization header missing on GET /api/v1/sessions
- usage prompt_tokens=1832 completion_tokens=211 max_tokens=4096
- '{"token_type":"Bearer","expires_in":3600,"scope":"orders.read"}'
- DbConfig(user='orders', password=None, password_file='/run/secrets/db')
- duplicate key value violates unique constraint "sessions_pkey"
- 'DETAIL:  Key (order_id)=(884213) already exists.'
- cache miss key=product:8841:price ttl=300
- '"Reconciler error" key="cert-manager/shop-tls" err="issuer not ready"'
- session.timeout.ms = 45000
- ssl.keystore.password = null
- key.serializer = class org.apache.kafka.common.serialization.StringSerializer
- 'pam_unix(sshd:session): session opened for user deploy by (uid=0)'
- Failed password for invalid user admin from 192.0.2.14 port 52214 ssh2
- + docker login -u ci --password-stdin registry.example.com
- + mkdir -p /var/run/secrets/app
- '--- PASS: TestTokenRotation (0.42s)'
- tests/test_auth.py::test_password_reset PASSED
- 'DB_PASSWORD:  <set to the key ''password'' in secret ''orders-db''>  Optional: false'
readable_env:
  DB_PASSWORD_FILE: /run/secrets/db-password
  GOOGLE_APPLICATION_CREDENTIALS: /var/secrets/google/key.json
  TLS_SECRET_NAME: payments-tls-v2
  OAUTH_TOKEN_URL: https://auth.example.com/oauth2/token
  ACCESS_TOKEN_TTL: 15m
  PASSWORD_MIN_LENGTH: '12'
  PASSWORD_HASH_ALGORITHM: argon2id
  ALLOW_EMPTY_PASSWORD: 'no'
  MAX_TOKENS: '4096'
  TOKENIZER_MODEL: bert-base-uncased
  POSTGRES_HOST_AUTH_METHOD: scram-sha-256
  SESSION_COOKIE_NAME: shop_session
  SECRETS_BACKEND: airflow.providers.hashicorp.secrets.vault.VaultBackend
  AUTH_SERVICE_PORT: tcp://10.96.14.7:8080
  API_KEY_HEADER: X-Api-Key
  PARTITION_KEY: customer_id
  KEYCLOAK_REALM: internal
  GIT_COMMIT: 3f786850e387550fdab836ed7e6dc881de23001b
  PWD: /srv/app
  DATABASE_URL: postgres://orders@db.example.com:5432/orders?sslmode=require
