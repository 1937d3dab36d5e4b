AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Kindling, a real-time backend on Redis or Valkey

# Resources are ordered as: the functions by use case, then roles, secrets, the store, the domain
# and monitoring.

Parameters:
  # Use cases
  UseAnalytics:
    Description: Views, events, top lists and active users
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseSessions:
    Description: Sessions and guests; required by every route that users call
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseAccounts:
    Description: Accounts with passwords and roles
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseCodes:
    Description: One-time codes by SMS
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseRateLimits:
    Description: Rate limits for your own routes
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseCaches:
    Description: Caches and locks
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseQueues:
    Description: Work queues
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseShop:
    Description: Carts, searches, counters, reactions, comments, links, share codes and coupons
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseLeaderboards:
    Description: Leaderboards
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseDrivers:
    Description: Driver search
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseAttendance:
    Description: Sites, check-ins and shifts
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseChat:
    Description: Chat and notifications, over WebSockets
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  UseHelpDesk:
    Description: The help desk
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"

  # The store
  Store:
    Description: MemoryDB, ElastiCache Serverless, or an external store
    Type: String
    AllowedValues: [durable, serverless, external]
    Default: durable
  StoreSecret:
    Description: For an external store, the name or ARN of the secret that contains its URL
    Type: String
    Default: ""
  StoreCluster:
    Description: Whether an external store is a cluster
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  StoreNodeType:
    Description: Node type of the durable store
    Type: String
    AllowedPattern: db\.[a-z0-9]+\.[a-z0-9]+
    Default: db.t4g.small
  StoreShards:
    Description: Number of shards in the durable store
    Type: Number
    MinValue: 1
    MaxValue: 64
    Default: 1
  StoreReplicas:
    Description: Number of replicas per shard
    Type: Number
    MinValue: 0
    MaxValue: 5
    Default: 1
  StoreZones:
    Description: Two comma-separated availability zone IDs for the durable store; defaults to the first two zones
    Type: String
    AllowedPattern: ([a-z0-9]+-az[0-9]+,[a-z0-9]+-az[0-9]+)?
    Default: ""
  StoreGeneration:
    Description: Suffix of the store's name; incrementing it creates a new store and retains the old one
    Type: Number
    MinValue: 1
    MaxValue: 999
    Default: 1
  StoreSnapshot:
    Description: Snapshot to restore a new store from; a name if durable, an ARN if serverless
    Type: String
    Default: ""
  BackupDays:
    Description: Retention of the store's daily snapshots, in days
    Type: Number
    MinValue: 1
    MaxValue: 35
    Default: 7

  # The stack
  Architecture:
    Description: CPU architecture that the functions were packaged for
    Type: String
    AllowedValues: [arm64, x86_64]
    Default: arm64
  DomainName:
    Description: Custom domain name for the API, such as api.shop.example
    Type: String
    AllowedPattern: "[a-z0-9.-]*"
    Default: ""
  CertificateArn:
    Description: ARN of the certificate for DomainName, in this region's Certificate Manager
    Type: String
    Default: ""
  HostedZoneId:
    Description: Optional Route 53 hosted zone in which to create the record for DomainName
    Type: String
    Default: ""
  RouteRate:
    Description: API Gateway rate limit per route, in requests per second
    Type: Number
    MinValue: 1
    MaxValue: 1000000
    Default: 1000
  RouteBurst:
    Description: API Gateway burst limit per route, in requests
    Type: Number
    MinValue: 1
    MaxValue: 1000000
    Default: 1000
  LogDays:
    Description: Log retention, in days
    Type: Number
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365]
    Default: 30
  AlarmEmail:
    Description: Email address for alarm notifications
    Type: String
    AllowedPattern: (.+@.+)?
    Default: ""
  StoreAlarmGb:
    Description: Storage alarm threshold for a serverless store, in GB
    Type: Number
    MinValue: 1
    MaxValue: 5000
    Default: 1
  SecretsVersion:
    Description: Increment it to make the functions load the current values of their secrets
    Type: Number
    MinValue: 1
    MaxValue: 1000000
    Default: 1

  # Settings
  KeyPrefix:
    Description: Prefix of every key, so that deployments can share a store
    Type: String
    AllowedPattern: "[A-Za-z0-9_-]{1,32}"
    Default: kindling
  ServiceKeySha256:
    Description: Comma-separated SHA-256 hashes of additional service keys, in hex
    Type: String
    AllowedPattern: ([0-9a-fA-F]{64}(,[0-9a-fA-F]{64})*)?
    Default: ""
  PublicRoutes:
    Description: Comma-separated route groups that allow unauthenticated requests
    Type: String
    AllowedPattern: ((guests|register|otp|lists|comments)(,|$))*
    Default: ""
  AllowedOrigins:
    Description: Comma-separated origins that CORS allows, without trailing slashes
    Type: String
    AllowedPattern: (https?://[a-z0-9.-]+(:[0-9]+)?(,https?://[a-z0-9.-]+(:[0-9]+)?)*)?
    Default: ""
  CookieDomain:
    Description: Domain attribute of the session cookie; by default only the API's host receives the cookie
    Type: String
    AllowedPattern: "[a-z0-9.-]*"
    Default: ""
  TopListSize:
    Description: Maximum distinct items that a top list counts exactly
    Type: Number
    MinValue: 1
    MaxValue: 100000000
    Default: 1000000
  UserTopListSize:
    Description: Maximum distinct items that a user's top list counts exactly
    Type: Number
    MinValue: 1
    MaxValue: 100000
    Default: 1000
  UserListDays:
    Description: Retention of a user's lists after their last view, in days
    Type: Number
    MinValue: 1
    MaxValue: 3650
    Default: 90
  ViewsPerMinute:
    Description: Maximum views per session per minute
    Type: Number
    MinValue: 1
    MaxValue: 10000
    Default: 600
  ViewDedupeSeconds:
    Description: How long a user's or guest's repeated views of an item count once site-wide; 0 counts each
    Type: Number
    MinValue: 0
    MaxValue: 86400
    Default: 1800
  SessionIdle:
    Description: Default idle timeout of a session, in seconds
    Type: Number
    MinValue: 1
    MaxValue: 31536000
    Default: 3600
  SessionTtl:
    Description: Maximum TTL of a session, in seconds
    Type: Number
    MinValue: 1
    MaxValue: 31536000
    Default: 2592000
  SessionsPerUser:
    Description: Maximum sessions per user; exceeding it revokes the oldest
    Type: Number
    MinValue: 1
    MaxValue: 200
    Default: 20
  GuestSessionIdle:
    Description: Idle timeout of a guest session, in seconds
    Type: Number
    MinValue: 1
    MaxValue: 31536000
    Default: 604800
  PhoneSessionIdle:
    Description: Idle timeout of a session created by phone sign-in, in seconds
    Type: Number
    MinValue: 1
    MaxValue: 31536000
    Default: 2592000
  GuestsPerAddress:
    Description: Maximum guests created per IP address per hour
    Type: Number
    MinValue: 1
    MaxValue: 100000
    Default: 120
  AccountsPerAddress:
    Description: Maximum registration attempts per IP address per hour
    Type: Number
    MinValue: 1
    MaxValue: 100000
    Default: 30
  LoginsPerAddress:
    Description: Maximum password checks, successful or failed, per IP address per 5 minutes
    Type: Number
    MinValue: 1
    MaxValue: 100000
    Default: 600
  LoginFailures:
    Description: Maximum failed password checks per IP address and account per 5 minutes
    Type: Number
    MinValue: 1
    MaxValue: 1000
    Default: 5
  LoginFailuresPerAccount:
    Description: Maximum failed password checks per account per hour
    Type: Number
    MinValue: 1
    MaxValue: 1000
    Default: 50
  LoginFailuresPerAddress:
    Description: Maximum failed password checks per IP address per 5 minutes
    Type: Number
    MinValue: 1
    MaxValue: 1000
    Default: 100
  OtpCountries:
    Description: Comma-separated countries that one-time codes may be sent to, such as US,SE
    Type: String
    AllowedPattern: ([A-Za-z]{2}(,|$))*
    Default: ""
  OtpMessage:
    Description: SMS template, with a {code} placeholder
    Type: String
    AllowedPattern: .{0,140}[{]code[}].{0,140}
    Default: "{code} is your verification code. Do not share it."
  OtpTtl:
    Description: TTL of a one-time code, in seconds
    Type: Number
    MinValue: 1
    MaxValue: 3600
    Default: 600
  OtpResendAfter:
    Description: Minimum interval between codes to one phone number, in seconds
    Type: Number
    MinValue: 1
    MaxValue: 3600
    Default: 60
  OtpPerPhone:
    Description: Maximum codes per phone number per day
    Type: Number
    MinValue: 1
    MaxValue: 1000
    Default: 10
  OtpPerAddress:
    Description: Maximum code requests per IP address per hour
    Type: Number
    MinValue: 1
    MaxValue: 100000
    Default: 20
  OtpPerDay:
    Description: Maximum SMS messages per day for the whole deployment
    Type: Number
    MinValue: 1
    MaxValue: 1000000
    Default: 1000
  OtpChecksPerAddress:
    Description: Maximum code verifications per IP address per hour
    Type: Number
    MinValue: 1
    MaxValue: 100000
    Default: 100
  CacheMissesPerCaller:
    Description: Maximum cache misses per user or IP address per minute
    Type: Number
    MinValue: 1
    MaxValue: 100000
    Default: 120
  CacheMissesByStrangers:
    Description: Maximum misses per cache per minute for all unauthenticated clients combined
    Type: Number
    MinValue: 1
    MaxValue: 1000000
    Default: 600
  QueueDepth:
    Description: Maximum jobs per queue, including dead jobs
    Type: Number
    MinValue: 1
    MaxValue: 100000000
    Default: 1000000
  UserWritesPerMinute:
    Description: Maximum writes per user per minute to each of cart, searches, reactions, coupons, position and inbox
    Type: Number
    MinValue: 1
    MaxValue: 10000
    Default: 600
  UserPostsPerMinute:
    Description: Maximum comments, share codes, check-ins, tickets and rooms created per user per minute, each counted separately
    Type: Number
    MinValue: 1
    MaxValue: 10000
    Default: 60
  UserBytesPerDay:
    Description: Bytes that one user, or all guests of one IP address, can store per day
    Type: Number
    MinValue: 1000
    MaxValue: 4000000000
    Default: 10000000
  CartDays:
    Description: Retention of a cart after its last change, in days
    Type: Number
    MinValue: 7
    MaxValue: 3650
    Default: 7
  ShareCodeGuesses:
    Description: Maximum failed share code lookups per user or IP address per 10 minutes
    Type: Number
    MinValue: 1
    MaxValue: 10000
    Default: 30
  UserRooms:
    Description: Whether users may create rooms with any user, and manage the members of rooms that they own
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  MessagesPerMinute:
    Description: Maximum messages per user per minute
    Type: Number
    MinValue: 1
    MaxValue: 10000
    Default: 600
  RoomMessages:
    Description: Maximum messages retained per room
    Type: Number
    MinValue: 1
    MaxValue: 100000
    Default: 10000
  InboxSize:
    Description: Maximum notifications retained per inbox
    Type: Number
    MinValue: 1
    MaxValue: 2000
    Default: 500
  ChatDays:
    Description: Retention of messages and notifications, in days
    Type: Number
    MinValue: 1
    MaxValue: 3650
    Default: 90
  SocketsPerUser:
    Description: Maximum WebSockets per user; exceeding it closes the oldest
    Type: Number
    MinValue: 1
    MaxValue: 100
    Default: 20

Rules:
  AccountsNeedsSessions:
    RuleCondition: !Equals [!Ref UseAccounts, "true"]
    Assertions:
      - Assert: !Equals [!Ref UseSessions, "true"]
        AssertDescription: UseAccounts needs UseSessions
  CodesNeedsSessions:
    RuleCondition: !Equals [!Ref UseCodes, "true"]
    Assertions:
      - Assert: !Equals [!Ref UseSessions, "true"]
        AssertDescription: UseCodes needs UseSessions
  ChatNeedsSessions:
    RuleCondition: !Equals [!Ref UseChat, "true"]
    Assertions:
      - Assert: !Equals [!Ref UseSessions, "true"]
        AssertDescription: UseChat needs UseSessions
  HelpDeskNeedsChat:
    RuleCondition: !Equals [!Ref UseHelpDesk, "true"]
    Assertions:
      - Assert: !Equals [!Ref UseChat, "true"]
        AssertDescription: UseHelpDesk needs UseChat
  ExternalNeedsSecret:
    RuleCondition: !Equals [!Ref Store, external]
    Assertions:
      - Assert: !Not [!Equals [!Ref StoreSecret, ""]]
        AssertDescription: An external Store needs StoreSecret
  DomainNeedsCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn
  CookieNeedsDomain:
    RuleCondition: !Not [!Equals [!Ref CookieDomain, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref DomainName, ""]]
        AssertDescription: CookieDomain needs DomainName

Conditions:
  Analytics: !Equals [!Ref UseAnalytics, "true"]
  Sessions: !Equals [!Ref UseSessions, "true"]
  Accounts: !Equals [!Ref UseAccounts, "true"]
  Codes: !Equals [!Ref UseCodes, "true"]
  RateLimits: !Equals [!Ref UseRateLimits, "true"]
  Caches: !Equals [!Ref UseCaches, "true"]
  Queues: !Equals [!Ref UseQueues, "true"]
  Shop: !Equals [!Ref UseShop, "true"]
  Leaderboards: !Equals [!Ref UseLeaderboards, "true"]
  Drivers: !Equals [!Ref UseDrivers, "true"]
  Attendance: !Equals [!Ref UseAttendance, "true"]
  Chat: !Equals [!Ref UseChat, "true"]
  HelpDesk: !Equals [!Ref UseHelpDesk, "true"]
  Feeds: !Or [!Condition Shop, !Condition Attendance, !Condition Chat]
  Durable: !Equals [!Ref Store, durable]
  Serverless: !Equals [!Ref Store, serverless]
  External: !Equals [!Ref Store, external]
  # Only SMS, origin requests and WebSocket pushes need the NAT gateway, which is billed hourly.
  WayOut: !And [!Condition Durable, !Or [!Condition Codes, !Condition Caches, !Condition Chat]]
  HasZones: !Not [!Equals [!Ref StoreZones, ""]]
  HasSnapshot: !Not [!Equals [!Ref StoreSnapshot, ""]]
  HasMoreKeys: !Not [!Equals [!Ref ServiceKeySha256, ""]]
  HasOrigins: !Not [!Equals [!Ref AllowedOrigins, ""]]
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasRecord: !And [!Condition HasDomain, !Not [!Equals [!Ref HostedZoneId, ""]]]

Globals:
  HttpApi:
    # !If wraps the whole value: SAM treats an intrinsic in AllowOrigins as the entire configuration.
    CorsConfiguration: !If
      - HasOrigins
      - AllowOrigins: !Split [",", !Ref AllowedOrigins]
        AllowMethods: [GET, HEAD, POST, PUT, PATCH, DELETE]
        AllowHeaders: [authorization, content-type, idempotency-key, idempotency-ttl]
        ExposeHeaders: [idempotent-replayed, retry-after]
        AllowCredentials: true
        MaxAge: 7200
      # The .invalid TLD is reserved, so this matches no origin.
      - AllowOrigins: ["https://none.invalid"]
    DefaultRouteSettings:
      ThrottlingRateLimit: !Ref RouteRate
      ThrottlingBurstLimit: !Ref RouteBurst
    AccessLogSettings:
      DestinationArn: !GetAtt Logs.Arn
      Format: '{"gateway":"$context.requestId","route":"$context.routeKey","status":"$context.status","lambda":"$context.integration.integrationStatus"}'
  Function:
    # CloudFormation re-resolves a secret only for a changed resource, so this includes SecretsVersion.
    Description: !Sub Kindling, with version ${SecretsVersion} of its secrets
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    Timeout: 20
    VpcConfig:
      SecurityGroupIds: !If [Durable, [!Ref Firewall], []]
      SubnetIds: !If [Durable, [!Ref SubnetA, !Ref SubnetB], []]
    # WARN omits Lambda's three platform log lines per request, which cost more than the function's one.
    LoggingConfig: { LogGroup: !Ref Logs, LogFormat: JSON, ApplicationLogLevel: INFO, SystemLogLevel: WARN }
    Environment:
      Variables:
        KINDLING_STORE_URL: !If
          - Durable
          - !Sub rediss://${AWS::StackName}@${MemoryDb.ClusterEndpoint.Address}:6379
          - !If
            - Serverless
            - !Sub rediss://${AWS::StackName}@${ElastiCache.Endpoint.Address}:6379
            - !Sub "{{resolve:secretsmanager:${StoreSecret}}}"
        KINDLING_STORE_IAM: !If
          - Durable
          - !Sub memorydb:${AWS::StackName}-${StoreGeneration}
          - !If [Serverless, !Sub "elasticache:${AWS::StackName}-${StoreGeneration}", ""]
        KINDLING_STORE_CLUSTER: !If [External, !Ref StoreCluster, "true"]
        # A serverless store grows by itself, and does not report its memory.
        KINDLING_STORE_HAS_LIMIT: !If [Serverless, "false", "true"]
        KINDLING_KEY_PREFIX: !Ref KeyPrefix
        KINDLING_SERVICE_KEY_SHA256: !If
          - HasMoreKeys
          - !Sub ${ServiceKeyHash.Hex},${ServiceKeySha256}
          - !GetAtt ServiceKeyHash.Hex
        KINDLING_PUBLIC_ROUTES: !Ref PublicRoutes
        KINDLING_ALLOWED_ORIGINS: !Ref AllowedOrigins
        KINDLING_COOKIE_DOMAIN: !Ref CookieDomain
        KINDLING_USE_ANALYTICS: !Ref UseAnalytics
        KINDLING_TOP_LIST_SIZE: !Ref TopListSize
        KINDLING_USER_TOP_LIST_SIZE: !Ref UserTopListSize
        KINDLING_USER_LIST_DAYS: !Ref UserListDays
        KINDLING_VIEWS_PER_MINUTE: !Ref ViewsPerMinute
        KINDLING_VIEW_DEDUPE_SECONDS: !Ref ViewDedupeSeconds
        KINDLING_SESSION_IDLE: !Ref SessionIdle
        KINDLING_SESSION_TTL: !Ref SessionTtl
        KINDLING_SESSIONS_PER_USER: !Ref SessionsPerUser
        KINDLING_GUEST_SESSION_IDLE: !Ref GuestSessionIdle
        KINDLING_PHONE_SESSION_IDLE: !Ref PhoneSessionIdle
        KINDLING_GUESTS_PER_ADDRESS: !Ref GuestsPerAddress
        KINDLING_ACCOUNTS_PER_ADDRESS: !Ref AccountsPerAddress
        KINDLING_LOGINS_PER_ADDRESS: !Ref LoginsPerAddress
        KINDLING_LOGIN_FAILURES: !Ref LoginFailures
        KINDLING_LOGIN_FAILURES_PER_ACCOUNT: !Ref LoginFailuresPerAccount
        KINDLING_LOGIN_FAILURES_PER_ADDRESS: !Ref LoginFailuresPerAddress
        KINDLING_CACHE_MISSES_PER_CALLER: !Ref CacheMissesPerCaller
        KINDLING_CACHE_MISSES_BY_STRANGERS: !Ref CacheMissesByStrangers
        KINDLING_QUEUE_DEPTH: !Ref QueueDepth
        KINDLING_USER_WRITES_PER_MINUTE: !Ref UserWritesPerMinute
        KINDLING_USER_POSTS_PER_MINUTE: !Ref UserPostsPerMinute
        KINDLING_USER_BYTES_PER_DAY: !Ref UserBytesPerDay
        KINDLING_CART_DAYS: !Ref CartDays
        KINDLING_SHARE_CODE_GUESSES: !Ref ShareCodeGuesses
        KINDLING_SOCKET_URL: !If
          - Chat
          - !Sub wss://${SocketApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
          - ""
        KINDLING_SOCKETS_PER_USER: !Ref SocketsPerUser
        KINDLING_USER_ROOMS: !Ref UserRooms
        KINDLING_MESSAGES_PER_MINUTE: !Ref MessagesPerMinute
        KINDLING_ROOM_MESSAGES: !Ref RoomMessages
        KINDLING_INBOX_SIZE: !Ref InboxSize
        KINDLING_CHAT_DAYS: !Ref ChatDays

Resources:
  # Analytics

  RecordView:
    Type: AWS::Serverless::Function
    Condition: Analytics
    Properties:
      CodeUri: target/lambda/record-view
      Role: !GetAtt StoreRole.Arn
      Events:
        Record: { Type: HttpApi, Properties: { Method: POST, Path: /v1/views } }

  RecordEvents:
    Type: AWS::Serverless::Function
    Condition: Analytics
    Properties:
      CodeUri: target/lambda/record-events
      Role: !GetAtt StoreRole.Arn
      Events:
        Record: { Type: HttpApi, Properties: { Method: POST, Path: /v1/events } }

  TopViewed:
    Type: AWS::Serverless::Function
    Condition: Analytics
    Properties:
      CodeUri: target/lambda/top-viewed
      Role: !GetAtt StoreRole.Arn
      Events:
        Everyone: { Type: HttpApi, Properties: { Method: GET, Path: /v1/views/top } }
        User: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/views/top" } }

  RecentlyViewed:
    Type: AWS::Serverless::Function
    Condition: Analytics
    Properties:
      CodeUri: target/lambda/recently-viewed
      Role: !GetAtt StoreRole.Arn
      Events:
        Everyone: { Type: HttpApi, Properties: { Method: GET, Path: /v1/views/recent } }
        User: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/views/recent" } }

  TopEvents:
    Type: AWS::Serverless::Function
    Condition: Analytics
    Properties:
      CodeUri: target/lambda/top-events
      Role: !GetAtt StoreRole.Arn
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/events/{type}/top" } }

  ItemStats:
    Type: AWS::Serverless::Function
    Condition: Analytics
    Properties:
      CodeUri: target/lambda/item-stats
      Role: !GetAtt StoreRole.Arn
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: /v1/items/stats } }
        Remove: { Type: HttpApi, Properties: { Method: DELETE, Path: /v1/items } }

  ActiveUsers:
    Type: AWS::Serverless::Function
    Condition: Analytics
    Properties:
      CodeUri: target/lambda/active-users
      Role: !GetAtt StoreRole.Arn
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: /v1/active-users } }

  # Sessions

  CreateSession:
    Type: AWS::Serverless::Function
    Condition: Sessions
    Properties:
      CodeUri: target/lambda/create-session
      Role: !GetAtt StoreRole.Arn
      Events:
        Create: { Type: HttpApi, Properties: { Method: POST, Path: /v1/sessions } }
        Guest: { Type: HttpApi, Properties: { Method: POST, Path: /v1/guests } }

  Session:
    Type: AWS::Serverless::Function
    Condition: Sessions
    Properties:
      CodeUri: target/lambda/session
      Role: !GetAtt StoreRole.Arn
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: /v1/session } }
        Change: { Type: HttpApi, Properties: { Method: PATCH, Path: /v1/session } }
        List: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/sessions" } }

  Logout:
    Type: AWS::Serverless::Function
    Condition: Sessions
    Properties:
      CodeUri: target/lambda/logout
      Role: !GetAtt StoreRole.Arn
      Events:
        Here: { Type: HttpApi, Properties: { Method: DELETE, Path: /v1/session } }
        Elsewhere: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/users/{user}/sessions/{id}" } }
        Everywhere: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/users/{user}/sessions" } }

  # Accounts and throttling

  Register:
    Type: AWS::Serverless::Function
    Condition: Accounts
    Properties:
      CodeUri: target/lambda/register
      Role: !GetAtt StoreRole.Arn
      # Allocates one full vCPU, for password hashing.
      MemorySize: 1769
      Events:
        Create: { Type: HttpApi, Properties: { Method: POST, Path: /v1/accounts } }
        Find: { Type: HttpApi, Properties: { Method: GET, Path: /v1/accounts } }
        Reset: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/users/{user}/password" } }
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/account" } }
        Change: { Type: HttpApi, Properties: { Method: PATCH, Path: "/v1/users/{user}/account" } }

  Login:
    Type: AWS::Serverless::Function
    Condition: Accounts
    Properties:
      CodeUri: target/lambda/login
      Role: !GetAtt StoreRole.Arn
      # Allocates one full vCPU, for password hashing.
      MemorySize: 1769
      Events:
        Check: { Type: HttpApi, Properties: { Method: POST, Path: /v1/login } }

  RateLimit:
    Type: AWS::Serverless::Function
    Condition: RateLimits
    Properties:
      CodeUri: target/lambda/rate-limit
      Role: !GetAtt StoreRole.Arn
      Events:
        Take: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/limits/{name}" } }
        Reset: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/limits/{name}" } }

  # One-time codes

  SendOtp:
    Type: AWS::Serverless::Function
    Condition: Codes
    Properties:
      CodeUri: target/lambda/send-otp
      Role: !GetAtt SmsRole.Arn
      Environment:
        Variables:
          KINDLING_OTP_COUNTRIES: !Ref OtpCountries
          KINDLING_OTP_SECRET: !Sub "{{resolve:secretsmanager:${OtpSecret}}}"
          KINDLING_OTP_MESSAGE: !Ref OtpMessage
          KINDLING_OTP_TTL: !Ref OtpTtl
          KINDLING_OTP_RESEND_AFTER: !Ref OtpResendAfter
          KINDLING_OTP_PER_PHONE: !Ref OtpPerPhone
          KINDLING_OTP_PER_ADDRESS: !Ref OtpPerAddress
          KINDLING_OTP_PER_DAY: !Ref OtpPerDay
      Events:
        Send: { Type: HttpApi, Properties: { Method: POST, Path: /v1/otp } }

  VerifyOtp:
    Type: AWS::Serverless::Function
    Condition: Codes
    Properties:
      CodeUri: target/lambda/verify-otp
      Role: !GetAtt StoreRole.Arn
      Environment:
        Variables:
          KINDLING_OTP_SECRET: !Sub "{{resolve:secretsmanager:${OtpSecret}}}"
          KINDLING_OTP_TTL: !Ref OtpTtl
          KINDLING_OTP_CHECKS_PER_ADDRESS: !Ref OtpChecksPerAddress
      Events:
        Verify: { Type: HttpApi, Properties: { Method: POST, Path: /v1/otp/verify } }

  # Caches and locks

  CacheRead:
    Type: AWS::Serverless::Function
    Condition: Caches
    Properties:
      CodeUri: target/lambda/cache-read
      Role: !GetAtt StoreRole.Arn
      # Requests can block. API Gateway times out at 30 s.
      Timeout: 29
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/caches/{cache}/entry" } }

  CacheWrite:
    Type: AWS::Serverless::Function
    Condition: Caches
    Properties:
      CodeUri: target/lambda/cache-write
      Role: !GetAtt StoreRole.Arn
      Events:
        Configure: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/caches/{cache}" } }
        Update: { Type: HttpApi, Properties: { Method: PATCH, Path: "/v1/caches/{cache}" } }
        Delete: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/caches/{cache}" } }
        Settings: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/caches/{cache}" } }
        Write: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/caches/{cache}/entry" } }
        Invalidate: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/caches/{cache}/entry" } }
        WriteMany: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/caches/{cache}/entries" } }
        InvalidateAll: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/caches/{cache}/entries" } }

  Lock:
    Type: AWS::Serverless::Function
    Condition: Caches
    Properties:
      CodeUri: target/lambda/lock
      Role: !GetAtt StoreRole.Arn
      # Requests can block. API Gateway times out at 30 s.
      Timeout: 29
      Events:
        Acquire: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/locks/{name}" } }
        Extend: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/locks/{name}/extend" } }
        Release: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/locks/{name}/release" } }
        State: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/locks/{name}" } }

  # Queues

  Enqueue:
    Type: AWS::Serverless::Function
    Condition: Queues
    Properties:
      CodeUri: target/lambda/enqueue
      Role: !GetAtt StoreRole.Arn
      Events:
        Add: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/queues/{queue}/jobs" } }

  ClaimJob:
    Type: AWS::Serverless::Function
    Condition: Queues
    Properties:
      CodeUri: target/lambda/claim-job
      Role: !GetAtt StoreRole.Arn
      # Requests can block. API Gateway times out at 30 s.
      Timeout: 29
      Events:
        Claim: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/queues/{queue}/claim" } }

  SettleJob:
    Type: AWS::Serverless::Function
    Condition: Queues
    Properties:
      CodeUri: target/lambda/settle-job
      Role: !GetAtt StoreRole.Arn
      Events:
        Ack: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/queues/{queue}/ack" } }
        Nack: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/queues/{queue}/nack" } }
        Extend: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/queues/{queue}/extend" } }

  QueueAdmin:
    Type: AWS::Serverless::Function
    Condition: Queues
    Properties:
      CodeUri: target/lambda/queue-admin
      Role: !GetAtt StoreRole.Arn
      Timeout: 29
      Events:
        Counts: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/queues/{queue}" } }
        Dead: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/queues/{queue}/dead" } }
        Remove: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/queues/{queue}/dead" } }
        Redrive: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/queues/{queue}/redrive" } }

  # Shop

  Cart:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/cart
      Role: !GetAtt StoreRole.Arn
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/cart" } }
        Restore: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/users/{user}/cart" } }
        Clear: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/users/{user}/cart" } }
        Add: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/cart/items" } }
        Set: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/users/{user}/cart/items" } }
        Remove: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/users/{user}/cart/items" } }
        Merge: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/cart/merge" } }

  SearchHistory:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/search-history
      Role: !GetAtt StoreRole.Arn
      Events:
        Add: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/searches" } }
        List: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/searches" } }
        Remove: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/users/{user}/searches" } }

  Count:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/count
      Role: !GetAtt StoreRole.Arn
      Events:
        Add: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/counters/{name}" } }
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/counters/{name}" } }
        Delete: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/counters/{name}" } }

  React:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/react
      Role: !GetAtt StoreRole.Arn
      Events:
        Add: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/users/{user}/reactions/{kind}" } }
        Remove: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/users/{user}/reactions/{kind}" } }
        Own: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/reactions/{kind}" } }
        Counts: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/reactions/{kind}" } }

  Comment:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/comment
      Role: !GetAtt StoreRole.Arn
      Events:
        Post: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/threads/{thread}/comments" } }
        List: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/threads/{thread}/comments" } }
        Delete: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/threads/{thread}/comments/{id}" } }

  Link:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/link
      Role: !GetAtt StoreRole.Arn
      Events:
        Create: { Type: HttpApi, Properties: { Method: POST, Path: /v1/links } }
        Check: { Type: HttpApi, Properties: { Method: POST, Path: /v1/links/check } }
        Use: { Type: HttpApi, Properties: { Method: POST, Path: /v1/links/use } }
        Revoke: { Type: HttpApi, Properties: { Method: POST, Path: /v1/links/revoke } }

  ShareCode:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/share-code
      Role: !GetAtt StoreRole.Arn
      Events:
        Create: { Type: HttpApi, Properties: { Method: POST, Path: /v1/share-codes } }
        Resolve: { Type: HttpApi, Properties: { Method: POST, Path: /v1/share-codes/resolve } }

  ClaimCoupon:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/claim-coupon
      Role: !GetAtt StoreRole.Arn
      Events:
        Configure: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/coupons/{campaign}" } }
        Update: { Type: HttpApi, Properties: { Method: PATCH, Path: "/v1/coupons/{campaign}" } }
        Delete: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/coupons/{campaign}" } }
        Campaign: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/coupons/{campaign}" } }
        Claim: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/coupons" } }
        Wallet: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/coupons" } }

  RedeemCoupon:
    Type: AWS::Serverless::Function
    Condition: Shop
    Properties:
      CodeUri: target/lambda/redeem-coupon
      Role: !GetAtt StoreRole.Arn
      Events:
        Hold: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/coupons/{id}/hold" } }
        Redeem: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/coupons/{id}/redeem" } }
        Release: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/coupons/{id}/release" } }

  # Leaderboards

  SubmitScore:
    Type: AWS::Serverless::Function
    Condition: Leaderboards
    Properties:
      CodeUri: target/lambda/submit-score
      Role: !GetAtt StoreRole.Arn
      Events:
        Configure: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/leaderboards/{board}" } }
        Update: { Type: HttpApi, Properties: { Method: PATCH, Path: "/v1/leaderboards/{board}" } }
        Settings: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/leaderboards/{board}" } }
        Delete: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/leaderboards/{board}" } }
        Submit: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/leaderboards/{board}/scores" } }
        Remove: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/leaderboards/{board}/users/{user}" } }

  Rankings:
    Type: AWS::Serverless::Function
    Condition: Leaderboards
    Properties:
      CodeUri: target/lambda/rankings
      Role: !GetAtt StoreRole.Arn
      Events:
        Top: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/leaderboards/{board}/top" } }
        Around: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/leaderboards/{board}/users/{user}" } }
        Among: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/leaderboards/{board}/among" } }

  # Places

  UpdateLocation:
    Type: AWS::Serverless::Function
    Condition: Drivers
    Properties:
      CodeUri: target/lambda/update-location
      Role: !GetAtt StoreRole.Arn
      Events:
        Update: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/fleets/{fleet}/drivers/{user}" } }
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/fleets/{fleet}/drivers/{user}" } }
        Remove: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/fleets/{fleet}/drivers/{user}" } }
        UpdateMany: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/fleets/{fleet}/drivers" } }

  FindDriver:
    Type: AWS::Serverless::Function
    Condition: Drivers
    Properties:
      CodeUri: target/lambda/find-driver
      Role: !GetAtt StoreRole.Arn
      Events:
        Nearest: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/fleets/{fleet}/nearest" } }
        Reserve: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/fleets/{fleet}/reserve" } }
        Release: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/fleets/{fleet}/release" } }

  Site:
    Type: AWS::Serverless::Function
    Condition: Attendance
    Properties:
      CodeUri: target/lambda/site
      Role: !GetAtt StoreRole.Arn
      Events:
        Put: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/sites/{site}" } }
        Update: { Type: HttpApi, Properties: { Method: PATCH, Path: "/v1/sites/{site}" } }
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/sites/{site}" } }
        Delete: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/sites/{site}" } }
        List: { Type: HttpApi, Properties: { Method: GET, Path: /v1/sites } }
        PutMany: { Type: HttpApi, Properties: { Method: POST, Path: /v1/sites } }

  CheckIn:
    Type: AWS::Serverless::Function
    Condition: Attendance
    Properties:
      CodeUri: target/lambda/check-in
      Role: !GetAtt StoreRole.Arn
      Events:
        In: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/check-ins" } }
        Out: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/check-outs" } }

  Attendance:
    Type: AWS::Serverless::Function
    Condition: Attendance
    Properties:
      CodeUri: target/lambda/attendance
      Role: !GetAtt StoreRole.Arn
      Events:
        OfSite: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/sites/{site}/attendance" } }
        OfUser: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/shifts" } }
        Correct: { Type: HttpApi, Properties: { Method: PATCH, Path: "/v1/users/{user}/shifts/{id}" } }

  # Chat and notifications

  Room:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      CodeUri: target/lambda/room
      Role: !GetAtt StoreRole.Arn
      Events:
        Direct: { Type: HttpApi, Properties: { Method: POST, Path: /v1/direct-rooms } }
        Group: { Type: HttpApi, Properties: { Method: POST, Path: /v1/rooms } }
        Describe: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/rooms/{room}" } }
        Close: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/rooms/{room}" } }
        Add: { Type: HttpApi, Properties: { Method: PUT, Path: "/v1/rooms/{room}/members/{user}" } }
        Remove: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/rooms/{room}/members/{user}" } }
        List: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/rooms" } }

  SendMessage:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      CodeUri: target/lambda/send-message
      Role: !GetAtt PushRole.Arn
      MemorySize: 1024
      Environment:
        Variables:
          KINDLING_FAN_OUT_FUNCTION: !Ref FanOut
      Events:
        Send: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/rooms/{room}/messages" } }

  ReadMessages:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      CodeUri: target/lambda/read-messages
      Role: !GetAtt StoreRole.Arn
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/rooms/{room}/messages" } }
        Mark: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/rooms/{room}/read" } }

  Notify:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      CodeUri: target/lambda/notify
      Role: !GetAtt PushRole.Arn
      Environment:
        Variables:
          KINDLING_FAN_OUT_FUNCTION: !Ref FanOut
      Events:
        Notify: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/notifications" } }
        Withdraw: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/users/{user}/notifications/{id}" } }
        Announce: { Type: HttpApi, Properties: { Method: POST, Path: /v1/announcements } }
        End: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/announcements/{id}" } }

  Inbox:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      CodeUri: target/lambda/inbox
      Role: !GetAtt PushRole.Arn
      Environment:
        Variables:
          KINDLING_FAN_OUT_FUNCTION: !Ref FanOut
      Events:
        List: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/notifications" } }
        Count: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}/unread" } }
        Mark: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/users/{user}/notifications/read" } }

  SocketTicket:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      CodeUri: target/lambda/socket-ticket
      Role: !GetAtt StoreRole.Arn
      Events:
        Issue: { Type: HttpApi, Properties: { Method: POST, Path: /v1/socket-tickets } }

  Socket:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      CodeUri: target/lambda/socket
      Role: !GetAtt PushRole.Arn
      MemorySize: 1024
      Environment:
        Variables:
          KINDLING_FAN_OUT_FUNCTION: !Ref FanOut

  FanOut:
    Type: AWS::Serverless::Function
    Condition: Chat
    Properties:
      CodeUri: target/lambda/fan-out
      Role: !GetAtt FanOutRole.Arn
      MemorySize: 1769
      Timeout: 300

  SocketApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: Chat
    Properties:
      Name: !Sub ${AWS::StackName}-sockets
      ProtocolType: WEBSOCKET
      RouteSelectionExpression: $request.body.action

  SocketIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: Chat
    Properties:
      ApiId: !Ref SocketApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${Socket.Arn}/invocations

  SocketConnect:
    Type: AWS::ApiGatewayV2::Route
    Condition: Chat
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $connect
      Target: !Sub integrations/${SocketIntegration}

  SocketDisconnect:
    Type: AWS::ApiGatewayV2::Route
    Condition: Chat
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $disconnect
      Target: !Sub integrations/${SocketIntegration}

  SocketFrame:
    Type: AWS::ApiGatewayV2::Route
    Condition: Chat
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $default
      Target: !Sub integrations/${SocketIntegration}
      RouteResponseSelectionExpression: $default

  # Required for API Gateway to forward the function's response to a frame to the client.
  SocketFrameResponse:
    Type: AWS::ApiGatewayV2::RouteResponse
    Condition: Chat
    Properties:
      ApiId: !Ref SocketApi
      RouteId: !Ref SocketFrame
      RouteResponseKey: $default

  SocketStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: Chat
    DependsOn: [SocketConnect, SocketDisconnect, SocketFrameResponse]
    Properties:
      ApiId: !Ref SocketApi
      StageName: live
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RouteRate
        ThrottlingBurstLimit: !Ref RouteBurst

  SocketPermission:
    Type: AWS::Lambda::Permission
    Condition: Chat
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Socket
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/*

  # The help desk

  OpenTicket:
    Type: AWS::Serverless::Function
    Condition: HelpDesk
    Properties:
      CodeUri: target/lambda/open-ticket
      Role: !GetAtt PushRole.Arn
      Environment:
        Variables:
          KINDLING_FAN_OUT_FUNCTION: !Ref FanOut
      Events:
        Open: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/desks/{desk}/tickets" } }
        List: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/desks/{desk}/tickets" } }
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/desks/{desk}/tickets/{id}" } }
        Cancel: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/desks/{desk}/tickets/{id}" } }

  ServeTicket:
    Type: AWS::Serverless::Function
    Condition: HelpDesk
    Properties:
      CodeUri: target/lambda/serve-ticket
      Role: !GetAtt PushRole.Arn
      Environment:
        Variables:
          KINDLING_FAN_OUT_FUNCTION: !Ref FanOut
      Events:
        Next: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/desks/{desk}/next" } }
        Heartbeat: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/desks/{desk}/tickets/{id}/heartbeat" } }
        Close: { Type: HttpApi, Properties: { Method: POST, Path: "/v1/desks/{desk}/tickets/{id}/close" } }

  # Operations

  Health:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: target/lambda/health
      Role: !GetAtt StoreRole.Arn
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: /v1/health } }
        Probe: { Type: HttpApi, Properties: { Method: HEAD, Path: /v1/health } }
        Usage: { Type: HttpApi, Properties: { Method: GET, Path: /v1/usage } }

  Changes:
    Type: AWS::Serverless::Function
    Condition: Feeds
    Properties:
      CodeUri: target/lambda/changes
      Role: !GetAtt StoreRole.Arn
      Events:
        Read: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/changes/{kind}" } }

  UserData:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: target/lambda/user-data
      Role: !GetAtt StoreRole.Arn
      Timeout: 29
      Events:
        Export: { Type: HttpApi, Properties: { Method: GET, Path: "/v1/users/{user}" } }
        Erase: { Type: HttpApi, Properties: { Method: DELETE, Path: "/v1/users/{user}" } }

  Cleanup:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: target/lambda/cleanup
      Role: !GetAtt PushRole.Arn
      Timeout: 75
      Environment:
        Variables:
          KINDLING_FAN_OUT_FUNCTION: !If [Chat, !Ref FanOut, ""]
      Events:
        EveryMinute: { Type: Schedule, Properties: { Schedule: rate(1 minute) } }

  # Roles

  BasePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn
          - !If
            - Serverless
            - Effect: Allow
              Action: elasticache:Connect
              Resource: [!GetAtt ElastiCache.ARN, !GetAtt ElastiCacheUser.Arn]
            - !Ref AWS::NoValue
          - !If
            - Durable
            - Effect: Allow
              Action: memorydb:Connect
              Resource: [!GetAtt MemoryDb.ARN, !GetAtt MemoryDbUser.Arn]
            - !Ref AWS::NoValue
          # Lambda requires these actions to attach to the VPC. They are not for function code.
          - !If
            - Durable
            - Effect: Allow
              Action:
                - ec2:AssignPrivateIpAddresses
                - ec2:CreateNetworkInterface
                - ec2:DeleteNetworkInterface
                - ec2:DescribeNetworkInterfaces
                - ec2:DescribeSubnets
                - ec2:UnassignPrivateIpAddresses
              Resource: "*"
            - !Ref AWS::NoValue
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition:
              ArnLike:
                lambda:SourceFunctionArn: !Sub arn:${AWS::Partition}:lambda:*:*:function:*

  StoreRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref BasePolicy]

  SmsRole:
    Type: AWS::IAM::Role
    Condition: Codes
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref BasePolicy]
      Policies:
        - PolicyName: sms
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # A phone number has no ARN, so excluding all topics restricts this statement to SMS.
              - Effect: Allow
                Action: sns:Publish
                NotResource: !Sub arn:${AWS::Partition}:sns:*:*:*

  PushRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref BasePolicy]
      Policies:
        - !If
          - Chat
          - PolicyName: push
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: execute-api:ManageConnections
                  Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/live/*/@connections/*
                - Effect: Allow
                  Action: lambda:InvokeFunction
                  Resource: !GetAtt FanOut.Arn
          - !Ref AWS::NoValue

  FanOutRole:
    Type: AWS::IAM::Role
    Condition: Chat
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref BasePolicy]
      Policies:
        - PolicyName: push
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: execute-api:ManageConnections
                Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/live/*/@connections/*

  # Secrets

  ServiceKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The service key, which authenticates the backend
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  OtpSecret:
    Type: AWS::SecretsManager::Secret
    Condition: Codes
    Properties:
      Description: The key for hashing one-time codes
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  # Functions receive only the key's hash, so read access to their configuration does not expose it.
  ServiceKeyHash:
    Type: Custom::Sha256
    Properties:
      ServiceToken: !GetAtt Hasher.Arn
      ServiceTimeout: "120"
      Secret: !Ref ServiceKey
      Version: !Ref SecretsVersion

  Hasher:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: python3.13
      Handler: index.handler
      Role: !GetAtt HasherRole.Arn
      Timeout: 60
      LoggingConfig: { LogGroup: !Ref Logs }
      Code:
        ZipFile: |
          import hashlib

          import boto3
          import cfnresponse


          def handler(event: dict, context: object) -> None:
              status, data, reason = cfnresponse.SUCCESS, {}, None
              try:
                  if event["RequestType"] != "Delete":
                      secret = event["ResourceProperties"]["Secret"]
                      key = boto3.client("secretsmanager").get_secret_value(SecretId=secret)
                      data = {"Hex": hashlib.sha256(key["SecretString"].strip().encode()).hexdigest()}
              except Exception as error:
                  status, reason = cfnresponse.FAILED, repr(error)
              cfnresponse.send(event, context, status, data, "sha256", reason=reason)

  HasherRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      Policies:
        - PolicyName: hash
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref ServiceKey
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt Logs.Arn

  # The serverless store. It and its dependencies are retained when the stack is deleted.

  # No storage limit is set, because at the limit ElastiCache evicts keys that have a TTL.
  ElastiCache:
    Type: AWS::ElastiCache::ServerlessCache
    Condition: Serverless
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ServerlessCacheName: !Sub ${AWS::StackName}-${StoreGeneration}
      Engine: valkey
      MajorEngineVersion: "9"
      ConnectionType: public
      UserGroupId: !Ref ElastiCacheUsers
      SnapshotRetentionLimit: !Ref BackupDays
      # Daily snapshots are disabled unless a time is set.
      DailySnapshotTime: "04:00"
      SnapshotArnsToRestore: !If [HasSnapshot, [!Ref StoreSnapshot], !Ref AWS::NoValue]

  ElastiCacheUsers:
    Type: AWS::ElastiCache::UserGroup
    Condition: Serverless
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserGroupId: !Ref AWS::StackName
      Engine: valkey
      UserIds: [!Ref ElastiCacheUser]

  ElastiCacheUser:
    Type: AWS::ElastiCache::User
    Condition: Serverless
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserId: !Ref AWS::StackName
      UserName: !Ref AWS::StackName
      Engine: valkey
      AccessString: !Sub on ~${KeyPrefix}:* &${KeyPrefix}:* +@all -@dangerous
      AuthenticationMode: { Type: iam }

  # The durable store. It and its dependencies are retained when the stack is deleted.

  MemoryDb:
    Type: AWS::MemoryDB::Cluster
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ClusterName: !Sub ${AWS::StackName}-${StoreGeneration}
      Engine: valkey
      EngineVersion: "7.3"
      NodeType: !Ref StoreNodeType
      NumShards: !Ref StoreShards
      NumReplicasPerShard: !Ref StoreReplicas
      TLSEnabled: true
      ACLName: !Ref MemoryDbUsers
      ParameterGroupName: !Ref MemoryDbSettings
      SubnetGroupName: !Ref MemoryDbSubnets
      SecurityGroupIds: [!Ref Firewall]
      SnapshotRetentionLimit: !Ref BackupDays
      SnapshotName: !If [HasSnapshot, !Ref StoreSnapshot, !Ref AWS::NoValue]

  MemoryDbSettings:
    Type: AWS::MemoryDB::ParameterGroup
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ParameterGroupName: !Ref AWS::StackName
      Family: memorydb_valkey7
      Parameters: { maxmemory-policy: noeviction }

  MemoryDbUsers:
    Type: AWS::MemoryDB::ACL
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      ACLName: !Ref AWS::StackName
      UserNames: [!Ref MemoryDbUser]

  MemoryDbUser:
    Type: AWS::MemoryDB::User
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserName: !Ref AWS::StackName
      AccessString: !Sub on ~${KeyPrefix}:* &${KeyPrefix}:* +@all -@dangerous +info
      AuthenticationMode: { Type: iam }

  MemoryDbSubnets:
    Type: AWS::MemoryDB::SubnetGroup
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      SubnetGroupName: !Ref AWS::StackName
      SubnetIds: [!Ref SubnetA, !Ref SubnetB]

  Vpc:
    Type: AWS::EC2::VPC
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      CidrBlock: 10.77.0.0/16
      EnableDnsHostnames: true
      Tags: [{ Key: Name, Value: !Ref AWS::StackName }]

  SubnetA:
    Type: AWS::EC2::Subnet
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.77.0.0/20
      AvailabilityZone: !If [HasZones, !Ref AWS::NoValue, !Select [0, !GetAZs ""]]
      AvailabilityZoneId: !If [HasZones, !Select [0, !Split [",", !Ref StoreZones]], !Ref AWS::NoValue]

  SubnetB:
    Type: AWS::EC2::Subnet
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.77.16.0/20
      AvailabilityZone: !If [HasZones, !Ref AWS::NoValue, !Select [1, !GetAZs ""]]
      AvailabilityZoneId: !If [HasZones, !Select [1, !Split [",", !Ref StoreZones]], !Ref AWS::NoValue]

  Firewall:
    Type: AWS::EC2::SecurityGroup
    Condition: Durable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      GroupDescription: Lets the functions reach the store
      VpcId: !Ref Vpc
      SecurityGroupIngress: [{ IpProtocol: tcp, FromPort: 6379, ToPort: 6379, CidrIp: 10.77.0.0/19 }]

  # NAT egress for the durable store's VPC

  Internet:
    Type: AWS::EC2::InternetGateway
    Condition: WayOut

  InternetAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: WayOut
    Properties:
      VpcId: !Ref Vpc
      InternetGatewayId: !Ref Internet

  PublicSubnet:
    Type: AWS::EC2::Subnet
    Condition: WayOut
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.77.255.0/24
      AvailabilityZone: !GetAtt SubnetA.AvailabilityZone

  PublicTable:
    Type: AWS::EC2::RouteTable
    Condition: WayOut
    Properties:
      VpcId: !Ref Vpc

  PublicRoute:
    Type: AWS::EC2::Route
    Condition: WayOut
    DependsOn: InternetAttachment
    Properties:
      RouteTableId: !Ref PublicTable
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: !Ref Internet

  PublicRouting:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: WayOut
    Properties:
      SubnetId: !Ref PublicSubnet
      RouteTableId: !Ref PublicTable

  NatAddress:
    Type: AWS::EC2::EIP
    Condition: WayOut
    DependsOn: InternetAttachment
    Properties:
      Domain: vpc

  Nat:
    Type: AWS::EC2::NatGateway
    Condition: WayOut
    Properties:
      SubnetId: !Ref PublicSubnet
      AllocationId: !GetAtt NatAddress.AllocationId

  PrivateTable:
    Type: AWS::EC2::RouteTable
    Condition: WayOut
    Properties:
      VpcId: !Ref Vpc

  PrivateRoute:
    Type: AWS::EC2::Route
    Condition: WayOut
    Properties:
      RouteTableId: !Ref PrivateTable
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: !Ref Nat

  PrivateRoutingA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: WayOut
    Properties:
      SubnetId: !Ref SubnetA
      RouteTableId: !Ref PrivateTable

  PrivateRoutingB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: WayOut
    Properties:
      SubnetId: !Ref SubnetB
      RouteTableId: !Ref PrivateTable

  # The domain

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    # cfn-lint does not detect that a rule rejects an empty CertificateArn here.
    Metadata: { cfn-lint: { config: { ignore_checks: [W1030] } } }
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations:
        - { CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2 }

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties:
      DomainName: !Ref Domain
      ApiId: !Ref ServerlessHttpApi
      Stage: !Ref ServerlessHttpApiApiGatewayDefaultStage

  DomainRecord:
    Type: AWS::Route53::RecordSet
    Condition: HasRecord
    Properties:
      HostedZoneId: !Ref HostedZoneId
      Name: !Ref DomainName
      Type: A
      AliasTarget:
        DNSName: !GetAtt Domain.RegionalDomainName
        HostedZoneId: !GetAtt Domain.RegionalHostedZoneId

  # Monitoring

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogDays

  # Functions log their 5xx responses. The access log also covers requests with no function response.
  ErrorCount:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.level = "ERROR" || ($.gateway = * && $.status = "5*") }'
      MetricTransformations:
        - { MetricNamespace: !Ref AWS::StackName, MetricName: Errors, MetricValue: "1" }

  # Counts Lambda and API Gateway throttling, excluding 429s from Kindling's own rate limits.
  ThrottleCount:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.lambda = "429" || ($.status = "429" && $.lambda = "-") }'
      MetricTransformations:
        - { MetricNamespace: !Ref AWS::StackName, MetricName: Throttles, MetricValue: "1" }

  # Cleanup logs this for each shard whose memory is at least 70% used.
  SheddingCount:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.event = "shedding" }'
      MetricTransformations:
        - { MetricNamespace: !Ref AWS::StackName, MetricName: Shedding, MetricValue: "1" }

  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: !If [HasEmail, [{ Protocol: email, Endpoint: !Ref AlarmEmail }], !Ref AWS::NoValue]

  ErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests are failing. See the log group for the cause.
      Namespace: !Ref AWS::StackName
      MetricName: Errors
      Statistic: Sum
      Period: 300
      Threshold: 10
      ComparisonOperator: GreaterThanOrEqualToThreshold
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests are throttled. Increase RouteRate, or the account's Lambda concurrency quota.
      Namespace: !Ref AWS::StackName
      MetricName: Throttles
      Statistic: Sum
      Period: 300
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  SheddingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The store's memory is low, and disposable data is evicted. The log group says what.
      Namespace: !Ref AWS::StackName
      MetricName: Shedding
      Statistic: Sum
      Period: 60
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      EvaluationPeriods: 15
      DatapointsToAlarm: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  CleanupAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No cleanup has succeeded in five minutes.
      Metrics:
        - { Id: successes, Expression: runs - failures }
        - Id: runs
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/Lambda, MetricName: Invocations, Dimensions: [{ Name: FunctionName, Value: !Ref Cleanup }] }
            Period: 300
            Stat: Sum
        - Id: failures
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{ Name: FunctionName, Value: !Ref Cleanup }] }
            Period: 300
            Stat: Sum
      Threshold: 1
      ComparisonOperator: LessThanThreshold
      EvaluationPeriods: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  MemoryDbAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Durable
    Properties:
      AlarmDescription: The store is 80% full, and rejects writes at 100%. Increase StoreNodeType or StoreShards.
      Namespace: AWS/MemoryDB
      MetricName: DatabaseMemoryUsagePercentage
      Dimensions: [{ Name: ClusterName, Value: !Sub "${AWS::StackName}-${StoreGeneration}" }]
      Statistic: Maximum
      Period: 300
      Threshold: 80
      ComparisonOperator: GreaterThanOrEqualToThreshold
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ElastiCacheAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Serverless
    Properties:
      AlarmDescription: The store's size exceeds StoreAlarmGb. Storage is billed by size.
      Metrics:
        - { Id: gb, Expression: bytes / 1000000000 }
        - Id: bytes
          ReturnData: false
          MetricStat:
            Metric: { Namespace: AWS/ElastiCache, MetricName: BytesUsedForCache, Dimensions: [{ Name: clusterId, Value: !Ref ElastiCache }] }
            Period: 300
            Stat: Maximum
      Threshold: !Ref StoreAlarmGb
      ComparisonOperator: GreaterThanOrEqualToThreshold
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "metric", "width": 12, "properties": {
              "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
              "metrics": [["AWS/ApiGateway", "Count", "ApiId", "${ServerlessHttpApi}"], [".", "4xx", ".", "."], [".", "5xx", ".", "."]]}},
            {"type": "metric", "width": 12, "properties": {
              "title": "Latency", "region": "${AWS::Region}", "stat": "p50", "period": 60,
              "metrics": [["AWS/ApiGateway", "Latency", "ApiId", "${ServerlessHttpApi}"], ["...", {"stat": "p99"}]]}},
            {"type": "metric", "width": 12, "properties": {
              "title": "Errors, throttles and shedding", "region": "${AWS::Region}", "stat": "Sum", "period": 60,
              "metrics": [["${AWS::StackName}", "Errors"], [".", "Throttles"], [".", "Shedding"]]}},
            {"type": "metric", "width": 12, "properties": {
              "title": "Memory in the store, unless it is external", "region": "${AWS::Region}", "stat": "Maximum",
              "metrics": [[${Memory}, "${AWS::StackName}-${StoreGeneration}"]]}},
            {"type": "log", "width": 24, "properties": {
              "title": "The latest errors", "region": "${AWS::Region}",
              "query": "SOURCE '${Logs}' | filter level = 'ERROR' | fields @timestamp, route, code, cause | sort @timestamp desc | limit 20"}}
          ]}
        - Memory: !If
            - Durable
            - '"AWS/MemoryDB", "DatabaseMemoryUsagePercentage", "ClusterName"'
            - '"AWS/ElastiCache", "BytesUsedForCache", "clusterId"'

Outputs:
  ApiUrl:
    Description: Base URL of the API
    Value: !If
      - HasDomain
      - !Sub https://${DomainName}
      - !Sub https://${ServerlessHttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  ServiceKeySecret:
    Description: Secret that contains the service key
    Value: !Ref ServiceKey
  DomainTarget:
    Condition: HasDomain
    Description: Target for the custom domain's DNS record
    Value: !GetAtt Domain.RegionalDomainName
  OutboundAddress:
    Condition: WayOut
    Description: Source IP address of requests to cache origins
    Value: !Ref NatAddress
  LogGroup:
    Description: Log group of all functions and API Gateway
    Value: !Ref Logs
  AlarmTopic:
    Description: SNS topic for alarm notifications
    Value: !Ref Alarms
  DashboardName:
    Description: Name of the CloudWatch dashboard
    Value: !Ref Dashboard
