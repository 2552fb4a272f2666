# Ways in which programs print secrets and files hold them, and harmless text that resembles them. Model-written.
logs:
- "array(2) {\n  [\"username\"]=>\n  string(4) \"shop\"\n  [\"password\"]=>\n  string(12) \"<WORD>\"\n}"
- "$VAR1 = {\n          'dsn' => 'dbi:Pg:host=pg.test',\n          'db_pass' => '<WORD>'\n        };"
- "(config.SMTP) {\n Host: (string) (len=16) \"smtp.example.com\",\n Password: (string) (len=12) \"<WORD>\"\n}"
- '=CRASH REPORT==== start_link args: [{host,"mq.test"},{username,<<"bridge">>},{password,<<"<WORD>">>}]'
- DEBUG db-spec {:dbtype "postgresql", :user "audit", :password "<PLAIN>", :port 5432}
- Starting with S3Config(endpoint=https://s3.example.com, bucket=media, secretKey=<BASE64>, pathStyle=true)
- 'dbug: Billing.Startup[0] GatewayOptions { MerchantId = 4412, SharedSecret = <HEX>, Sandbox = False }'
- Map(2) { 'tenant' => 'green', 'apiToken' => '<LOWER>' }
- OrderedDict([('user', 'etl'), ('password', '<PLAIN>'), ('warehouse', 'reporting')])
- "pydantic_core.ValidationError: 1 validation error for Settings\nport\n  Field required [type=missing, input_value={'jwt_secret': '<LOWER>'}, input_type=dict]"
- "  File \"/app/mail.py\", line 30, in send\n    server.login(\"alerts@example.com\", \"<WORD>\")\nsmtplib.SMTPAuthenticationError: (535, b'Authentication failed')"
- '│ ╭──── locals ────╮

  │ │ host = ''ldap.test'' │

  │ │ bind_pw = ''<WORD>'' │'
- 'Parameters: {"utf8"=>"✓", "account"=>{"login"=>"ops", "passphrase"=>"<WORD>"}}'
- 'DEBUG org.apache.http.wire - http-outgoing-3 >> "Proxy-Authorization: Basic <BASE64>[\r][\n]"'
- '[debug][http] request headers complete:

  '':path'', ''/v4/projects''

  ''private-token'', ''<LOWER>''

  ''user-agent'', ''runner'''
- 'Cookie: theme=dark; sessionid=<LOWER>; lang=en'
- 'WSGI environ: {''REQUEST_METHOD'': ''POST'', ''HTTP_AUTHORIZATION'': ''Token <HEX>'', ''PATH_INFO'': ''/hooks''}'
- 'rawHeaders: [ ''Host'', ''api.test'', ''Ocp-Apim-Subscription-Key'', ''<HEX>'', ''Accept'', ''*/*'' ]'
- grpc call failed, headers=Metadata(content-type=application/grpc,x-service-token=<LOWER>)
- 'MongoServerSelectionError: mongodb://catalog:<WORD>@mongo-0.test:27017,mongo-1.test:27017/catalog?replicaSet=rs0'
- 'Looking in indexes: https://build:<LOWER>@pypi.example.com/simple'
- '302 Location: /login?next=https%3A%2F%2Fapp.example.com%2Ffeed%3Fapi_key%3D<HEX>%26v%3D2'
- 'connect failed: Endpoint=sb://bus.example.com/;SharedAccessKeyName=send;SharedAccessKey=<BASE64>'
- 'Get "https://maps.example.com/geocode?address=depot&key=<LOWER>": context deadline exceeded'
- download https://s3.example.com/media/a.zip?X-Amz-Expires=900&X-Amz-Signature=<HEX> failed
- 'Input #0, rtsp, from ''rtsp://viewer:<PLAIN>@cam-4.test:554/stream1'':'
- '    http://notebook.test:8888/lab?token=<HEX>'
- + sqlcmd -S sql.test -U sa -P <WORD> -Q 'SELECT 1'
- + ldapsearch -x -H ldap://ldap.test -D cn=admin,dc=example,dc=com -w <WORD> -b dc=example,dc=com
- + mc alias set store https://s3.example.com backup <LOWER>
- + openssl pkcs12 -export -in tls.crt -inkey tls.key -out tls.p12 -passout pass:<PLAIN>
- + htpasswd -bc /etc/nginx/.htpasswd ops <WORD>
- + helm upgrade wiki ./chart --set auth.rootPassword=<WORD>,image.tag=3.1.0
- ++ export 'RESTIC_PASSWORD=<WORD>'
- '+ echo ''deploy:<WORD>''

  + chpasswd'
- + smbclient //files.test/share -U 'scan%<WORD>' -c ls
- + az login --service-principal -u deployer -p <BASE64> --tenant example.com
- + npm config set //npm.example.com/:_authToken <LOWER>
- + consul members -http-addr consul.test:8500 -token <HEX>
- CHANGE MASTER TO MASTER_HOST='mysql-0.test', MASTER_USER='repl', MASTER_PASSWORD='<PLAIN>';
- 'Executing: CREATE LOGIN report WITH PASSWORD = N''<WORD>'', CHECK_POLICY = OFF'
- 'query: INSERT INTO service_accounts (name, password, active) VALUES (''importer'', ''<WORD>'', true)'
- 'ERROR in: CREATE USER MAPPING FOR app SERVER archive OPTIONS (user ''reader'', password ''<PLAIN>'')'
- '{"log":"{\"msg\":\"job\",\"payload\":\"{\\\"user\\\":\\\"ftp\\\",\\\"password\\\":\\\"<WORD>\\\"}\"}\n","stream":"stdout"}'
- 'level=warn msg="bad config: {\"webhook\":{\"signingSecret\":\"<HEX>\"}}" component=loader'
- '{"Name":"/prod/orders/db_password","Type":"SecureString","Value":"<WORD>","Version":3}'
- "applying:\napiVersion: v1\nkind: Secret\nmetadata:\n  name: licence\ndata:\n  licence.dat: <BASE64>"
- 'Key                Value

  ---                -----

  token              <LOWER>

  token_duration     768h'
- 'Unseal Key 1: <BASE64>'
- "Password for the elastic user (reset with `bin/elasticsearch-reset-password -u elastic`):\n  <WORD>"
- '*cmd* ''USER batch''

  *resp* ''331 Please specify the password.''

  *cmd* ''PASS <WORD>'''
- 'CLIENT -> SERVER: AUTH PLAIN <BASE64>'
- '      ~ admin_password = "<WORD>" -> null'
- Created initial account admin with password <WORD>
- 'form echo: <input type="hidden" name="client_secret" value="<LOWER>">'
files:
  my.cnf: '[client]

    host = mysql.test

    user = exporter

    password = <PLAIN>

    '
  sentinel.conf: 'sentinel monitor main cache.test 6379 2

    sentinel auth-pass main <WORD>

    '
  users.acl: 'user default off

    user worker on ><WORD> ~jobs:* +@all

    '
  tomcat-users.xml: "<tomcat-users>\n  <user username=\"deployer\" password=\"<WORD>\" roles=\"manager-script\"/>\n</tomcat-users>\n"
  web.config: "<appSettings>\n  <add key=\"PaymentApiKey\" value=\"<HEX>\" />\n  <add key=\"Region\" value=\"west\" />\n</appSettings>\n"
  alertmanager.yml: "receivers:\n  - name: pager\n    pagerduty_configs:\n      - routing_key: <HEX>\n        send_resolved: true\n"
  kubeconfig: "apiVersion: v1\nkind: Config\nusers:\n  - name: deployer\n    user:\n      client-key-data: <BASE64>\n"
  .git-credentials: 'https://ci:<LOWER>@git.example.com

    '
  telegraf.conf: "[[outputs.influxdb_v2]]\n  urls = [\"http://influx.test:8086\"]\n  token = \"<BASE64>\"\n  bucket = \"metrics\"\n"
  consul.hcl: 'datacenter = "dc1"

    encrypt = "<BASE64>"

    retry_join = ["consul-0.test"]

    '
  sasl_passwd: '[smtp.example.com]:587 relay:<WORD>

    '
  keepalived.conf: "vrrp_instance VI_1 {\n  authentication {\n    auth_type PASS\n    auth_pass <PLAIN>\n  }\n}\n"
  slapd.conf: 'suffix "dc=example,dc=com"

    rootdn "cn=admin,dc=example,dc=com"

    rootpw <WORD>

    '
  logstash.conf: "input {\n  jdbc {\n    jdbc_user => \"reader\"\n    jdbc_password => \"<WORD>\"\n  }\n}\n"
  rclone.conf: '[archive]

    type = azureblob

    account = archive

    key = <BASE64>

    '
  gitlab.rb: 'external_url ''https://git.example.com''

    gitlab_rails[''smtp_password''] = "<WORD>"

    '
  snmpd.conf: 'agentAddress udp:161

    rocommunity <WORD> 10.0.0.0/8

    '
  ipsec.secrets: 'gw-a.example.com gw-b.example.com : PSK "<LOWER>"

    '
  homeserver.yaml: "server_name: chat.example.com\nregistration_shared_secret: >-\n  <LOWER>\nreport_stats: false\n"
  Dockerfile: 'FROM registry.example.com/base:3.20

    ENV ARTIFACT_TOKEN <LOWER>

    RUN ./fetch.sh

    '
env:
  MYSQL_PWD: <PLAIN>
  REDISCLI_AUTH: <WORD>
  AIRFLOW__CORE__FERNET_KEY: <BASE64>
  KAFKA_SASL_JAAS_CONFIG: org.apache.kafka.common.security.scram.ScramLoginModule required username="events" password="<WORD>";
  DATA_SOURCE_NAME: exporter:<WORD>@(mysql.test:3306)/
  CELERY_BROKER: amqps://tasks:<PLAIN>@mq.test:5671/jobs
  AZURE_STORAGE_CONNECTION_STRING: DefaultEndpointsProtocol=https;AccountName=media;AccountKey=<BASE64>;EndpointSuffix=example.com
  HASH_SALT: <LOWER>
  GPG_PASSPHRASE: <WORD>
  MEILI_MASTER_KEY: <HEX>
  DOCKER_AUTH_CONFIG: '{"auths":{"registry.example.com":{"auth":"<BASE64>"}}}'
  SFTP_USERS: upload:<WORD>:1001
  EXTRA_FLAGS: --log-level info --admin-token <LOWER>
  ldap.bindCredential: <WORD>
  ADMIN_PW: <WORD>
args:
- - nats-server
  - --user
  - bus
  - --pass
  - <PLAIN>
  - -m
  - '8222'
- - mongosh
  - --host
  - mongo.test
  - -u
  - root
  - -p
  - <WORD>
  - --eval
  - rs.status()
- - etcdctl
  - --endpoints=https://etcd.test:2379
  - --user=root:<WORD>
  - endpoint
  - health
- - tunnel
  - --no-autoupdate
  - run
  - --token
  - <BASE64>
- - /bin/bash
  - -ec
  - 'export VAULT_TOKEN=<LOWER>

    exec /app/renew --interval 1h'
- - spark-submit
  - --conf
  - spark.hadoop.fs.s3a.secret.key=<BASE64>
  - job.py
- - start-notebook.sh
  - --ServerApp.token=<HEX>
  - --ServerApp.port=8888
- - sqlplus
  - -S
  - batch/<WORD>@ora.test:1521/ERP
  - '@/sql/nightly.sql'
readable:
- 'pq: no password supplied'
- 'SASL authentication failed: Invalid username or password'
- Unable to retrieve some image pull secrets (registry-pull-v2); attempting to pull the image may not succeed.
- 'failed to sync secret cache: timed out waiting for the condition'
- 'Created pod: secret-rotator-29031840-q7w4z'
- Scaled up replica set session-store-5f7b9d6c48 to 4 from 2
- Container image "registry.example.com/oauth2-proxy:v7.6.0" already present on machine
- 'image updated: registry.example.com/vault/secret:main-9d3e7a1'
- 'traceparent: 00-a3d94f1c7e0b4826b5c1d8e7f2049a63-6b0e2c94d7a1f358-01'
- 'ETag: "c90e5b7a14d2483f9a6e0d1b3c57f824"'
- HEAD is now at 9d3e7a1 Fix token refresh race in session middleware
- 'io.jsonwebtoken.ExpiredJwtException: JWT expired at 2025-05-02T10:15:00Z'
- 'Microsoft.IdentityModel.Tokens.SecurityTokenSignatureKeyNotFoundException: IDX10501: Signature validation failed.'
- ActionController::InvalidAuthenticityToken (Can't verify CSRF token authenticity.)
- 'thread ''main'' panicked at src/auth/secret.rs:57:14:'
- upstream keycloak.test:8080 timed out while reading response header
- 'Readiness probe failed: Get "http://10.4.1.22:8081/auth/health": EOF'
- 'oauth2: cannot fetch token: 503 Service Unavailable'
- 'error loading key: open /etc/tls/tls.key: permission denied'
- invalid bearer token, service account token has been invalidated
- Token renewal succeeded; lease_duration=3600 renewable=true
- 'E11000 duplicate key error collection: shop.carts index: sku_1 dup key: { sku: "AB-1042" }'
- 'NoSuchKey: The specified key does not exist. key=exports/2025/05/02/orders.parquet'
- publishing to exchange events with routing_key=user.password.changed
- SELECT id, password_hash FROM accounts WHERE email = $1
- UPDATE accounts SET password = $1 WHERE id = $2
- 'pam_unix(cron:session): session opened for user root(uid=0) by (uid=0)'
- Failed password for invalid user admin from 192.0.2.44 port 52114 ssh2
- 'sessions: active=214 idle=37 evicted=0'
- '{"event":"login","auth_method":"password","mfa":true,"result":"denied"}'
- '{"password_set":false,"has_api_key":true,"token_count":3}'
- 'tolerations: [{"key":"dedicated","operator":"Equal","value":"batch"}]'
- 'topologyKey: topology.kubernetes.io/zone'
- 'Access-Control-Allow-Headers: Authorization, X-Api-Key, Content-Type'
- 'Access-Control-Allow-Credentials: true'
- environment variable STRIPE_SECRET_KEY is not set
- 'error: flag --password requires an argument'
- + ssh -p 2222 -i /keys/id_ed25519 backup@files.example.com
- + kubectl get secret grafana-admin -n monitoring -o name
- + mysql -h mysql.test -P 3306 -u report --ssl-mode=REQUIRED
- + vault kv list secret/teams/payments
- starting with --tls-private-key-file=/certs/tls.key --authorization-mode=Node,RBAC
- 'ExternalSecret payments/gateway-keys: SecretSyncedError, store vault-backend not ready'
- Loading tokenizer from /models/encoder-v3/tokenizer.json
- compaction pass 2 finished in 418ms
- db0:keys=48211,expires=1200,avg_ttl=86012
- Your password will expire in 7 days
- auth_request_duration_seconds_bucket{handler="token",le="0.25"} 1841
- npm WARN deprecated passport-oauth2@1.6.1
- volume pvc-71c0e4d9-2b6a-4f13-8e57-d09a3c6b12f4 attached to node pool-b-8f2c
- 'Authentication: failed after 3 attempts'
- 'TypeError: Cannot read properties of undefined (reading ''accessToken'')'
- 'credentials: refreshing from shared config profile batch'
- 'sasl.mechanism = SCRAM-SHA-512

  sasl.jaas.config = null

  session.timeout.ms = 45000'
readable_env:
  AWS_WEB_IDENTITY_TOKEN_FILE: /var/run/secrets/tokens/aws-token
  OAUTH_TOKEN_ENDPOINT: https://login.example.com/oauth2/token
  EXISTING_SECRET: grafana-admin
  SECRETS_BACKEND: airflow.providers.hashicorp.secrets.vault.VaultBackend
  SESSION_DRIVER: redis
  SSL_KEYSTORE_TYPE: PKCS12
  CONNECT_KEY_CONVERTER: org.apache.kafka.connect.json.JsonConverter
  TOKENIZERS_PARALLELISM: 'false'
  CONFIG_CHECKSUM: c90e5b7a14d2483f9a6e0d1b3c57f824
  POD_NAME: token-issuer-7c9d5b8f64-m4zt8
  VAULT_AUTH_PATH: auth/kubernetes
  PASSWORD_HASHER: argon2id
  ACCESS_TOKEN_LIFETIME: 15m
  KMS_KEY_ALIAS: alias/payments-prod
  AUTH_UPSTREAM: auth.test:9000
  OIDC_CLIENT_ID: support-portal
  PASSENGER_APP_ENV: production
  JVM_FLAGS: -Xmx2g -Djavax.net.ssl.trustStore=/certs/trust.jks
  CORS_ALLOW_CREDENTIALS: 'true'
  OLDPWD: /opt/app
